export { firstFreeAddress } from "../memory";
