// What real EC2 does and moto does not, laid over moto for one deployment. Delays are counted in calls, not in time.
import { newProxy } from './proxy.ts';
import { all, element, parse, print, set, text } from './xml.ts';

/** moto's whole catalogue costs seconds to print. */
const TYPES = [
  't2.micro',
  't3.nano',
  't3.micro',
  't3a.micro',
  't3.large',
  't4g.micro',
  'c7i.xlarge',
  'm7i.xlarge',
  'inf1.xlarge',
];
/** As on AWS, one zone lacks the newer types. */
const OLD_ZONE = 'us-east-1a';
const LISTS = {
  DescribeInstances: 'reservationSet',
  DescribeInstanceTypes: 'instanceTypeSet',
  DescribeInstanceTypeOfferings: 'instanceTypeOfferingSet',
  DescribeImages: 'imagesSet',
  DescribeSubnets: 'subnetSet',
};
const PAGE = 20;
const UNCHANGING = /^(Describe(InstanceType|Images|Subnets)|GetCallerIdentity)/;
const unchanging = new Map();

export const KEYS = {
  AWS_ACCESS_KEY_ID: 'dummy-key-id',
  AWS_SECRET_ACCESS_KEY: 'dummy-secret-key',
  AWS_SESSION_TOKEN: 'dummy-session-token',
};

export function failure(status, code, message = code) {
  return {
    status,
    body: `<Response><Errors><Error><Code>${code}</Code><Message>${message}</Message></Error></Errors></Response>`,
  };
}

const parametersOf = ({ body }) => Object.fromEntries(new URLSearchParams(body));
const matching = (parameters, name) =>
  Object.entries(parameters).flatMap(([key, value]) => (name.test(key) ? [value] : []));
const numbered = (name, values) => Object.fromEntries(values.map((value, index) => [`${name}.${index + 1}`, value]));
const success = (reply) => ({ status: 200, body: print(reply) });

class Ec2 {
  /** By id. */
  instances = new Map();
  /** Gives a reply in the cloud's place, or nothing. */
  intercept = () => undefined;
  /** Gives the lab host that plays a new instance. Without one it stays pending. */
  boot = () => undefined;
  /** Has every instance fail as it starts, for this reason. */
  launchFailure = undefined;
  /** Whether a token whose instance has ended is an error, or gives that instance. AWS has done both. */
  refusesSpentTokens = false;
  /** Whether new instances are listed, and run, at once. */
  isPrompt = false;
  /** Whether listings hold everything, whatever was asked for. */
  dropsFilters = false;
  account = '123456789012';
  isWaiting = false;

  #moto;
  #groups = new Set();
  /** Groups that no request has named yet. The first that does is told that they do not exist. */
  #newGroups = new Set();
  #publicKeys = new Map();
  #turn = Promise.resolve();

  constructor(moto) {
    this.#moto = moto;
  }

  deliver(request) {
    this.#turn = this.#turn.catch(() => {}).then(() => this.#answer(parametersOf(request), request));
    return this.#turn;
  }

  async #answer({ NextToken, MaxResults, ...parameters }, request) {
    const { Action } = parameters;
    const intercepted = await this.intercept(parameters, request);
    if (intercepted) return intercepted;
    if (this.dropsFilters)
      for (const name of Object.keys(parameters)) if (name.startsWith('Filter.')) delete parameters[name];
    const groups = matching(parameters, /^GroupId$|SecurityGroupId\./);
    const unknown = groups.filter(
      (id) => !this.#groups.has(id) || (Action !== 'DeleteSecurityGroup' && this.#newGroups.delete(id)),
    );
    if (unknown.length > 0 && !this.#launchOf(parameters)) return failure(400, 'InvalidGroup.NotFound');
    // The first page is empty, and the others are short.
    if (LISTS[Action] && !NextToken) return success(element(`${Action}Response`, element('nextToken', '0')));
    const reply = await (this[Action]?.(parameters) ?? this.#pass(parameters));
    if (!LISTS[Action] || reply.status !== 200) return reply;
    const root = parse(reply.body);
    const rest = all(root, `${LISTS[Action]}/item`).slice(Number(NextToken));
    set(root, LISTS[Action], ...rest.slice(0, PAGE));
    set(root, 'nextToken', ...(rest.length > PAGE ? [String(Number(NextToken) + PAGE)] : []));
    return success(root);
  }

  #pass(parameters) {
    const send = () => this.#moto.send(parameters, parameters.Action === 'GetCallerIdentity' ? 'sts' : 'ec2');
    if (!UNCHANGING.test(parameters.Action)) return send();
    const key = JSON.stringify(parameters);
    if (!unchanging.has(key)) unchanging.set(key, send());
    return unchanging.get(key);
  }

  async #edit(parameters, edit) {
    const reply = await this.#pass(parameters);
    if (reply.status !== 200) return reply;
    const root = parse(reply.body);
    await edit(root);
    return success(root);
  }

  /** A token counts within one zone. */
  #launchOf(parameters) {
    const scope = (one) => `${one.ClientToken} ${one['NetworkInterface.1.SubnetId']}`;
    return [...this.instances.values()].find((instance) => scope(instance.parameters) === scope(parameters));
  }

  GetCallerIdentity(parameters) {
    return this.#edit(parameters, (root) => set(all(root, 'GetCallerIdentityResult')[0], 'Account', this.account));
  }

  DescribeInstanceTypes(parameters) {
    return this.#pass({ ...parameters, ...numbered('InstanceType', TYPES) });
  }

  DescribeInstanceTypeOfferings(parameters) {
    return this.#edit(
      { ...parameters, 'Filter.1.Name': 'instance-type', ...numbered('Filter.1.Value', TYPES) },
      (root) => {
        const offerings = all(root, 'instanceTypeOfferingSet/item');
        const isOffered = (item) => text(item, 'location') !== OLD_ZONE || text(item, 'instanceType') === 't2.micro';
        set(root, 'instanceTypeOfferingSet', ...offerings.filter(isOffered));
      },
    );
  }

  DescribeImages(parameters) {
    return this.#edit(parameters, (root) => {
      for (const image of all(root, 'imagesSet/item'))
        set(image, 'creationDate', text(image, 'name').replace(/.*-(\d{4})(\d\d)(\d\d)-.*/, '$1-$2-$3T00:00:00.000Z'));
    });
  }

  ImportKeyPair(parameters) {
    this.#publicKeys.set(parameters.KeyName, atob(parameters.PublicKeyMaterial));
    return this.#pass(parameters);
  }

  CreateSecurityGroup(parameters) {
    return this.#edit(parameters, (root) => {
      for (const groups of [this.#groups, this.#newGroups]) groups.add(text(root, 'groupId'));
    });
  }

  DeleteSecurityGroup(parameters) {
    const uses = ({ state, parameters: launch }) =>
      state !== 'terminated' && Object.values(launch).includes(parameters.GroupId);
    if ([...this.instances.values()].some(uses)) return failure(400, 'DependencyViolation');
    this.#groups.delete(parameters.GroupId);
    return this.#pass(parameters);
  }

  RunInstances(parameters) {
    const { ClientToken = '', UserData = '', KeyName } = parameters;
    const isTooLong = matching(parameters, /Tag\.\d+\.Value/).some((value) => value.length > 256);
    if (isTooLong || ClientToken.length > 64 || atob(UserData).length > 16_384)
      return failure(400, 'InvalidParameterValue');
    const earlier = this.#launchOf(parameters);
    if (earlier && JSON.stringify(earlier.parameters) !== JSON.stringify(parameters))
      return failure(400, 'IdempotentParameterMismatch');
    if (earlier?.state === 'terminated' && this.refusesSpentTokens) return failure(400, 'IdempotentInstanceTerminated');
    if (earlier) return earlier.reply;
    return this.#edit(parameters, async (root) => {
      const [item] = all(root, 'instancesSet/item');
      const instance = {
        id: text(item, 'instanceId'),
        parameters,
        state: 'pending',
        hiddenFor: this.isPrompt ? 0 : 2,
        item,
      };
      instance.host = await this.boot({ userData: atob(UserData), publicKey: this.#publicKeys.get(KeyName) });
      this.instances.set(instance.id, instance);
      show(item, instance);
      instance.reply = success(root);
    });
  }

  async TerminateInstances(parameters) {
    const instance = this.instances.get(parameters['InstanceId.1']);
    if (!instance) return this.#pass(parameters);
    if (instance.isPurged || instance.hiddenFor-- > 0) return failure(400, 'InvalidInstanceID.NotFound');
    if (instance.isProtected)
      return failure(400, 'OperationNotPermitted', `The instance '${instance.id}' may not be terminated.`);
    // moto hears of it only when it has shut down, so that until then the backend counts it.
    if (instance.state !== 'terminated') Object.assign(instance, { state: 'shutting-down', shutsDownFor: 1 });
    return success(element('TerminateInstancesResponse'));
  }

  async DescribeInstances(parameters) {
    const ours = [...this.instances.values()];
    const byToken = parameters['Filter.1.Name'] === 'client-token';
    const asked = ours.filter(
      (instance) => !byToken || instance.parameters.ClientToken === parameters['Filter.1.Value.1'],
    );
    const listed = asked.filter((instance) => !(instance.isPurged || instance.hiddenFor-- > 0));
    for (const instance of listed) await this.#advance(instance);
    const found = byToken
      ? asked.map(({ item }) => item)
      : all(await this.#moto.call('DescribeInstances', parameters), 'reservationSet/item/instancesSet/item');
    const items = found.flatMap((item) => {
      const instance = this.instances.get(text(item, 'instanceId'));
      if (instance && !listed.includes(instance)) return [];
      show(item, instance ?? { state: text(item, 'instanceState/name') });
      return [element('item', element('instancesSet', item))];
    });
    return success(element('DescribeInstancesResponse', element('reservationSet', ...items)));
  }

  async #advance(instance) {
    if (instance.state === 'shutting-down' && instance.shutsDownFor-- <= 0) await this.end(instance.id);
    if (instance.state !== 'pending') return;
    if (this.launchFailure) await this.end(instance.id, this.launchFailure);
    else if (instance.host && (this.isWaiting || this.isPrompt)) instance.state = 'running';
    this.isWaiting = true;
  }

  async end(id, reason = 'Client.UserInitiatedShutdown: User initiated shutdown') {
    await this.#moto.call('TerminateInstances', { 'InstanceId.1': id });
    Object.assign(this.instances.get(id), { state: 'terminated', reason });
    await this.instances.get(id).host?.halt();
  }
}

/** No address that moto made up ever reaches billet. */
function show(item, { state, host, reason, publicAddress = host?.address }) {
  for (const name of ['networkInterfaceSet', 'dnsName', 'privateDnsName']) set(item, name);
  set(item, 'privateIpAddress', ...(state === 'running' && host ? [host.address] : []));
  set(item, 'ipAddress', ...(state === 'running' && host ? [publicAddress] : []));
  set(item, 'instanceState', element('name', state));
  set(item, 'stateReason', ...(reason ? [element('message', reason)] : []));
}

/** Gives `{ ec2, proxy, location, env }`. Changing `ec2`'s fields changes how the cloud behaves. */
export async function connectEc2(moto, settings = {}) {
  const ec2 = new Ec2(moto);
  const proxy = await newProxy({
    stepOf(request) {
      const { Action, NextToken } = parametersOf(request);
      // Of a listing, the step is the first page that has anything on it.
      return !LISTS[Action] || NextToken === '0' ? Action : undefined;
    },
    deliver: (request) => ec2.deliver(request),
  });
  const env = { ...KEYS, AWS_ENDPOINT_URL: proxy.url, AWS_EC2_METADATA_DISABLED: 'true' };
  return { ec2, proxy, env, location: { type: 'ec2', region: 'us-east-1', ...settings } };
}
