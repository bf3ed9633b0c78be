import type { Kysely } from 'kysely';
import type { Role } from '../model/api/access.ts';
import type { Table } from './records.ts';

interface RecordRow {
  deployment: string;
  id: string;
  record: string;
}

export type Schema = Record<Exclude<Table, 'operations' | 'tasks'>, RecordRow> & {
  operations: RecordRow & { running: number; started_at: number };
  tasks: RecordRow & { operation: string };
  /** One row. `epoch` is the highest given out, and `key_fingerprint` tells the right secrets key from others. */
  identity: { one: number; id: string; epoch: number; key_fingerprint: string | null };
  /** `session` changes whenever the controller may have missed a message. */
  controllers: { name: string; host: string; session: string; beat: number };
  logins: { host: string; key: string; source: string; sealed: string; touched_at: number };
  leases: { deployment: string; holder: string; epoch: number; pinned: number };
  tokens: {
    id: string;
    hash: string;
    kind: string;
    name: string;
    role: Role;
    created_at: number;
    expires_at: number | null;
  };
  blobs: { sha256: string; upload: string; touched_at: number };
  blob_chunks: { upload: string; position: number; bytes: Uint8Array; created_at: number };
};

export type Database = Kysely<Schema>;
