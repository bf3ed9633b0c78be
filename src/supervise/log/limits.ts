/** The size in bytes at which a log file is full and the next one begins. */
export const FILE_SIZE = 2 * 1024 * 1024;
export const FILES_KEPT = 5;
