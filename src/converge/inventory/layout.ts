// The files of an inventory. Units read each other's declarations, and write to each other's inboxes.
import { join } from 'node:path';
import { StateFile } from '../../system/files/files.ts';
import type { Shape } from '../../system/files/json-shape.ts';
import type { Declarations, InventoryRecord } from './records.ts';

/** The format of the whole inventory. */
const FORMAT = 1;
const SHAPE: Shape = { declared: [{}], dropped: [{}], services: [{}] };

export class InventoryLayout {
  /** Only the agent may enter it, since originals and lines may hold secrets. */
  readonly directory: string;
  readonly declarations: StateFile<Declarations>;
  readonly records: string;
  readonly originals: string;
  /** Holds the records that other units have handed over. */
  readonly inbox: string;

  constructor(stateDir: string) {
    this.directory = join(stateDir, 'inventory');

    this.declarations = new StateFile(join(this.directory, 'declarations.json'), FORMAT, SHAPE);
    this.records = join(this.directory, 'records.jsonl');
    this.originals = join(this.directory, 'originals');
    this.inbox = join(this.directory, 'inbox');
  }

  inboxFile(name: string): StateFile<InventoryRecord[]> {
    return new StateFile(join(this.inbox, name), FORMAT);
  }
}
