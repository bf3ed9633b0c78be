// What billet knows about a type of location without loading its settings' schema or its client.
import type { Location } from '../model/blueprint/blueprint.ts';
import { BilletError } from '../model/errors.ts';
import type { Credentials } from '../model/machines/credentials.ts';

export type Environment = Record<string, string | undefined>;

/** The environment variables that a cloud's client reads. A command forwards them to the controller. */
export interface CloudVariables {
  /** Their names all start with this, as in `AWS_`. */
  prefix: string;
  /** The variables that hold a path. A command makes each absolute, and does not send it to another host. */
  paths?: string[];
  /**
   * Tells a credential from a mere setting. Both are forwarded. A deployment that was given a credential makes no
   * cloud call after a restart of the controller, until a command has forwarded credentials again.
   */
  isCredential(name: string, location: Location): boolean;
  /** False if the variables are not meant for this location, so that they do not replace those forwarded earlier. */
  appliesTo?(location: Location, variables: Credentials): boolean;
  /** Whether only a caller on the controller's host may set the variable, although it holds no path. */
  isLocalOnly?(name: string, variables: Credentials): boolean;
  /**
   * In a command: the variables to add to its environment, such as the path of a file found in the usual directories.
   */
  discover?(environment: Environment): Environment;
  /** In a command: replaces paths by the values in those files, for a controller on another host. */
  inlineFiles?(variables: Credentials): Promise<Credentials>;
}

export interface LocationTraits {
  /** The location's `type`. */
  name: string;
  /** The settings that a later deploy may change. A change of any other would move the deployment, and is refused. */
  mutableSettings: string[];
  /** Its machines are on the controller's own host, so the deployment's lease cannot move to another controller. */
  onControllerHost?: boolean;
  /** Its machines are all directories of one host: they share its ports, and charm hooks change that host. */
  sharesOneHost?: boolean;
  /**
   * Its machines can be listed with no settings or credentials, so an audit lists them even if no deployment is there.
   */
  alwaysAudited?: boolean;
  /** It logs in over SSH, so a command forwards the socket of its SSH agent. */
  usesSshAgent?: boolean;
  cloudVariables?: CloudVariables;
}

const SSH_AGENT = 'SSH_AUTH_SOCK';
/** The usual endings of a variable that names a file or a socket. */
const NAMES_PATH = /_(SOCK|FILE|BUNDLE|CACERT|CERT)$/;

/** A cloud's calls go through the proxy that these name. They are forwarded as settings of each cloud. */
const PROXY = /^((https?|no)_proxy|(HTTPS?|NO)_PROXY)$/;

function isCloudVariable(type: LocationTraits | undefined, name: string): boolean {
  return type?.cloudVariables !== undefined && (name.startsWith(type.cloudVariables.prefix) || PROXY.test(name));
}

function pick(environment: Environment, isWanted: (name: string) => boolean): Credentials {
  const picked: Credentials = {};
  for (const [name, value] of Object.entries(environment)) {
    if (value && isWanted(name)) picked[name] = value;
  }
  return picked;
}

/** The location types that a program was wired with, and the questions about credentials that their traits answer. */
export class LocationRegistry<Type extends LocationTraits = LocationTraits> {
  readonly all: readonly Type[];

  constructor(types: readonly Type[]) {
    this.all = types;
  }

  /** Throws for a type that this billet does not have. */
  typeOf({ type }: Location): Type {
    const found = this.#find(type);
    if (found) return found;
    const known = this.all.map(({ name }) => name).join(', ');
    throw new BilletError('invalid', `cannot use the location "${type}": this billet supports only ${known}`);
  }

  /** Whether a deployment's lease must stay with the controller that deployed it. The store is handed this function. */
  readonly pinsLease = ({ type }: Location): boolean => this.#find(type)?.onControllerHost === true;

  /** Of the variables that a command forwarded, those that this location uses. */
  credentialsFor(location: Location, variables: Credentials): Credentials {
    const type = this.#find(location.type);
    const agent = pick(variables, (name) => name === SSH_AGENT && type?.usesSshAgent === true);
    if (type?.cloudVariables?.appliesTo?.(location, variables) === false) return agent;
    const [cloud] = this.splitCredentials(location, variables);
    return { ...agent, ...cloud };
  }

  /** Splits the variables into those of this location's cloud, and the rest. */
  splitCredentials(location: Location, variables: Credentials): [Credentials, Credentials] {
    const type = this.#find(location.type);
    const isCloud = (name: string): boolean => isCloudVariable(type, name);
    return [pick(variables, isCloud), pick(variables, (name) => !isCloud(name))];
  }

  /** Whether the variables hold a credential for this location's cloud, and not only settings. */
  hasCloudCredentials(location: Location, variables: Credentials): boolean {
    const rules = this.#find(location.type)?.cloudVariables;
    const [cloud] = this.splitCredentials(location, variables);
    return Object.keys(cloud).some((name) => rules?.isCredential(name, location));
  }

  /** The variables that a caller on another host may forward: none that points the controller at a file or a proxy. */
  withoutLocalOnly(variables: Credentials): Credentials {
    const isLocalFor = ({ cloudVariables: cloud }: Type, name: string): boolean =>
      Boolean(cloud?.paths?.includes(name) || cloud?.isLocalOnly?.(name, variables));
    const isLocalOnly = (name: string): boolean =>
      NAMES_PATH.test(name) || PROXY.test(name) || this.all.some((type) => isLocalFor(type, name));
    return pick(variables, (name) => !isLocalOnly(name));
  }

  /** The variables that some type uses. A command forwards these, and the controller keeps what the location needs. */
  forwardable(environment: Environment): Credentials {
    const isUsedBy = (type: Type, name: string): boolean =>
      name === SSH_AGENT ? type.usesSshAgent === true : isCloudVariable(type, name);
    return pick(environment, (name) => this.all.some((type) => isUsedBy(type, name)));
  }

  #find(name: string): Type | undefined {
    return this.all.find((type) => type.name === name);
  }
}
