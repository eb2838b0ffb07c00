/** Eight hex digits that tell files apart. They are no secret, which spares every job the loading of node:crypto. */
export function randomTag(): string {
  return (Math.random() * 2 ** 32 + 2 ** 32).toString(16).slice(1, 9);
}
