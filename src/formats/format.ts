// What the reader of each format is given, and what it answers.

import type { Blueprint } from '../model/blueprint/blueprint.ts';
import type { Binding } from './blueprint/templates/scope.ts';
import type { Files } from './files/files.ts';
import type { Problems } from './problems/problems.ts';
import type { Node } from './yaml/node.ts';

export interface Reading {
  inputs: Map<string, Binding>;
  /** The folder that holds a folder for each. */
  builtInRecipes: string;
  /** The names of the types of location. */
  locationTypes: string[];
  files: Files;
  problems: Problems;
}

/** Meaningless once a problem has been reported. */
export interface Contents extends Pick<Blueprint, 'machines' | 'applications' | 'relations'> {
  /** The file's location, with its templates filled in. The caller reads it, since that loads its type's settings. */
  location?: Node;
}
