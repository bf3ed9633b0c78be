// Reads the files that /proc holds for one process. The process may end at any moment, or belong to another user; in
// both cases the result is empty.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

export function textOf(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

export function linkOf(pid: number, link: string): string {
  try {
    return readlinkSync(`/proc/${pid}/${link}`);
  } catch {
    return '';
  }
}

export function listOf(pid: number, directory: string): string[] {
  try {
    return readdirSync(`/proc/${pid}/${directory}`);
  } catch {
    return [];
  }
}
