// The interface that each format's directory implements. The table of formats is in read.ts.
import type { Blueprint } from '../model/blueprint/blueprint.ts';
import type { StoredSource } from '../model/blueprint/source.ts';
import type { Value } from '../model/value.ts';
import type { Binding } from './blueprint/templates/scope.ts';
import type { Files } from './files/files.ts';
import type { Problems } from './problems/problems.ts';
import type { Node, Place } from './yaml/node.ts';

export interface Format {
  name: string;
  /** Whether a file's first YAML document is in this format. */
  recognizes(document: Node): boolean;
  /** Whether --catalog may be given. */
  takesCatalogs: boolean;
  /** A format loads its larger modules here, so that they do not slow the other formats. */
  open(documents: Documents): Promise<OpenFile>;
}

/** A parsed file, with the other files that the command line names. */
export interface Documents {
  base: Node;
  overlays: Node[];
  /** The paths given with --catalog. */
  catalogs: string[];
  files: Files;
  problems: Problems;
}

/** A file is read in the order of these members, since each step needs the result of the step before it. */
export interface OpenFile {
  /** The deployment's name, if the file gives one. The deployment's stored inputs and location are found by it. */
  name: Node | undefined;
  /** The file's tree, with its overlays merged in. The tree's `inputs` section declares the inputs. */
  merge(context: MergeContext): Merged;
  /** Reads the merged tree, once its inputs have values. */
  read(root: Node, context: ReadContext): Contents;
}

/** Reads what an input has in this deploy. Each method takes a section that declares that input alone. */
export interface InputReader {
  value(section: Node): Value | undefined;
  /** Whether this deploy or an earlier one gave a value for a secret. */
  hasSecret(section: Node): boolean;
}

/** What a format that translates its file needs from the command line and from the last deploy. */
export interface MergeContext {
  readInput: InputReader;
  /** The type of the location given with --location, which replaces the file's. */
  forcedLocation?: string;
  /** The type of the location to use if the file names none. */
  defaultLocation: string;
  /** Whether the machines of a type of location all share one host, so that their ports must differ. */
  sharesOneHost(type: string): boolean;
}

export interface Merged {
  root: Node;
  /** Set if `root` is a translation into billet's own format: the inputs whose values were built into it, and where. */
  builtIn?: { input: string; place: Place }[];
}

export interface ReadContext {
  inputs: Map<string, Binding>;
  /** The sources that the deployment's last deploy stored. */
  storedSources: StoredSource[];
  /** The directory that holds a directory for each built-in recipe. */
  builtInRecipes: string;
  /** The names of the types of location. */
  locationTypes: string[];
  files: Files;
  problems: Problems;
}

/** What a file describes. It is meaningless once an error has been reported. */
export interface Contents extends Pick<Blueprint, 'machines' | 'applications' | 'relations'> {
  /** The file's location, with its templates filled in. The caller reads it, since that loads its type's settings. */
  location?: Node;
  /** The applications that read an input. */
  usersOf?(input: string): string[];
}
