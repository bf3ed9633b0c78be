/** A log file is full at this many bytes. */
export const FILE_SIZE = 2 * 1024 * 1024;
export const FILES_KEPT = 5;
