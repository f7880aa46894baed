export const unused: number = 1; // @unloaded
