import { appendFileSync, closeSync, fdatasyncSync, openSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { errnoOf } from '../../model/errors.ts';
import { replaceFile, syncPath } from '../../system/files/files.ts';
import type { InventoryRecord } from './records.ts';

/** Puts the line break first, so that a record cut short by a crash does not spoil the next. */
function encode(record: InventoryRecord): string {
  return `\n${JSON.stringify(record)}`;
}

/**
 * The file of an inventory's records. A run appends to it, so a record costs one write however many there are. A later
 * record replaces an earlier one with the same key.
 */
export class RecordLog {
  readonly #path: string;
  #fd: number | undefined;
  /** How many lines the file has, superseded ones included. */
  length = 0;

  constructor(path: string) {
    this.#path = path;
  }

  read(): InventoryRecord[] {
    let lines: string[] = [];
    try {
      lines = readFileSync(this.#path, 'utf8').split('\n').slice(1);
    } catch (error) {
      if (errnoOf(error) !== 'ENOENT') throw error;
    }
    this.length = lines.length;
    const records: InventoryRecord[] = [];
    for (const line of lines) {
      try {
        const record = JSON.parse(line);
        if (record?.key) records.push(record);
      } catch {
        // A record is written before its change, so the change of a torn record never began.
      }
    }
    return records;
  }

  /** The record survives the death of this process at once, and a power cut after `sync`. */
  append(record: InventoryRecord): void {
    this.#fd ??= openSync(this.#path, 'a', 0o600);
    appendFileSync(this.#fd, encode(record));
    this.length++;
  }

  sync(): void {
    if (this.#fd === undefined) return;
    fdatasyncSync(this.#fd);
    syncPath(dirname(this.#path));
  }

  replace(records: InventoryRecord[]): void {
    this.close();
    replaceFile(this.#path, records.map(encode).join(''));
    this.length = records.length;
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}
