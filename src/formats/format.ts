// What the reader of each format is given, and what it answers.
import type { Blueprint, Location } from '../model/blueprint/blueprint.ts';
import type { Binding } from './blueprint/templates/scope.ts';
import type { Files } from './files/files.ts';
import type { Problems } from './problems/problems.ts';

export interface Reading {
  inputs: Map<string, Binding>;
  /** The folder that holds a folder for each. */
  builtInRecipes: string;
  files: Files;
  problems: Problems;
}

/** Meaningless once a problem has been reported. */
export interface Contents extends Pick<Blueprint, 'machines' | 'applications' | 'relations'> {
  location?: Location;
}
