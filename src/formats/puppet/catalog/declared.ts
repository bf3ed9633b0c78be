import { capitalizeSegments } from '../../../model/catalog/catalog.ts';
import { fail, refuse } from '../errors.ts';
import type { Definition } from '../syntax/ast.ts';
import type { Place } from '../syntax/source.ts';
import { display } from '../values/display.ts';
import { flatten, type Val } from '../values/value.ts';

const RELATIONSHIPS = ['require', 'before', 'notify', 'subscribe'] as const;
/** The metaparameters that pass from a container to what it holds. */
export const INHERITED = ['noop', 'schedule', 'audit', 'loglevel', 'tag'];
export const METAPARAMETERS: ReadonlySet<string> = new Set([...RELATIONSHIPS, ...INHERITED, 'alias', 'stage']);

export function isRelationship(name: string): name is (typeof RELATIONSHIPS)[number] {
  return (RELATIONSHIPS as readonly string[]).includes(name);
}

export function checkMetaparameter(name: string, at?: Place): void {
  if (name === 'schedule' || name === 'audit') refuse(`the metaparameter ${name}`, 'remove it', at);
}

/** One attribute's value. */
export interface Setting {
  value: Val;
  at: Place | undefined;
  /** The definition whose code set the attribute; undefined for the top of the manifest. */
  origin: Definition | undefined;
  /** Written `+>`. */
  adds?: boolean;
  isDefault?: boolean;
}

export type Settings = Map<string, Setting>;

/** The evaluation of one class, instance of a defined type or node block, or of the top of the manifest. */
export interface Frame {
  resource: Declared;
  /**
   * The frame that declared this one's resource, or that of its parent class. Defaults pass along this chain; variables
   * do not.
   */
  caller: Frame | undefined;
  /** By type, then by attribute. */
  defaults: Map<string, Map<string, Setting>>;
}

const TAG = /^[\w\xaa-\uffff][\w:.\xaa-\uffff-]*$/;
const isTag = (text: string): boolean => TAG.test(text);

/** A resource while the catalog is being compiled. Classes, stages and instances of defined types count too. */
export class Declared {
  readonly type: string;
  readonly title: string;
  readonly at: Place | undefined;
  /** The frame in which the resource was declared. */
  frame: Frame | undefined;
  /** The code of a class, a defined type or a node block. */
  definition: Definition | undefined;
  readonly settings: Settings;
  tags: string[];
  parents: Declared[] = [];
  /** What arrows have added to `before` and `notify`. */
  arrows: [relationship: 'before' | 'notify', target: Declared][] | undefined;
  virtual = false;
  evaluated = false;
  /** Whether the title was given as an Integer. */
  numbered = false;

  constructor(type: string, title: string, at?: Place, settings: Settings = new Map()) {
    this.type = type;
    this.title = title;
    this.at = at;
    this.settings = settings;
    this.tags = type.includes('::') ? [...new Set([type, ...type.split('::')])] : [type];
    if (isTag(title)) this.#addTag(title.toLowerCase());
    if (settings.has('tag')) this.tag(this.get('tag'));
  }

  /** Marks the title as an Integer. Such a title is not a tag, and its digits become the resource's `name`. */
  number(): void {
    this.numbered = true;
    this.tags = this.tags.filter((tag) => tag !== this.title);
    if (!this.settings.has('name')) this.put('name', this.title);
  }

  toString(): string {
    return `${capitalizeSegments(this.type)}[${this.type === 'class' ? capitalizeSegments(this.title) : this.title}]`;
  }

  get(name: string): Val {
    return name === 'title' ? this.title : (this.settings.get(name)?.value ?? null);
  }

  set(name: string, setting: Setting): void {
    if (name === 'tag') this.tag(setting.value);
    this.settings.set(name, setting);
  }

  /** Sets an attribute that the compiler worked out, as opposed to one written in the manifest. */
  put(name: string, value: Val): void {
    this.set(name, { value, at: this.at, origin: this.frame?.resource.definition });
  }

  tag(value: Val): void {
    for (const tag of flatten(value)
      .filter((item) => item !== null)
      .map(display)) {
      if (!isTag(tag)) fail(`'${tag}' is not a valid tag: use letters, digits, "_", ":", "." and "-"`);
      this.#addTag(tag.toLowerCase());
    }
  }

  #addTag(tag: string): void {
    if (this.tags.includes(tag)) return;
    this.tags.push(tag);
    if (tag.includes('::')) for (const segment of tag.split('::')) if (segment) this.#addTag(segment);
  }

  takeTagsOf(other: Declared | undefined): void {
    if (other) this.tags = this.tags.concat(other.tags.filter((tag) => !this.tags.includes(tag)));
  }

  /** Whether the resource has this tag, or will inherit it from the code that declared it. */
  isTagged(tag: string): boolean {
    return this.tags.includes(tag) || (this.frame?.resource.isTagged(tag) ?? false);
  }
}
