// Asks through psql, so that the example needs no package from npm. psql reads the PG… variables.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

export async function query(sql) {
  const { stdout } = await promisify(execFile)('psql', ['-XqAt', '-c', sql]);
  return stdout.trim();
}
