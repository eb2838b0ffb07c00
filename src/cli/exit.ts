// The command's exit statuses, beside 0.
export const FAILED = 1;
export const USAGE = 2;
export const SET_ASIDE = 3;
