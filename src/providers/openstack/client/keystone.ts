// Logging in: from settings to a token, a project and the services' addresses.

import { BilletError } from '../../../model/errors.ts';
import type { TlsOptions } from '../../../system/http.ts';
import { readCloudFile, unusable } from './clouds-yaml.ts';
import type { CloudConfig } from './config.ts';
import { type ApiResponse, type Call, faultOf } from './http.ts';

export type Service = 'compute' | 'network' | 'image';

export interface Session {
  token: string;
  /** When to log in again, by the controller's clock. */
  renewAt: number;
  project: string;
  region: string;
  /** Each service's URL, which ends with its version. */
  endpoints: Record<Service, string>;
}

interface Token {
  issued_at: string;
  expires_at: string;
  project?: { id: string };
  catalog?: { type: string; endpoints: { interface: string; region_id?: string; region?: string; url: string }[] }[];
}

const SECRETS = ['password', 'application_credential_secret', 'token'];
/** The part of a token's life after which it is renewed. */
const USABLE_LIFE = 0.9;

export function tlsOf({ values: { cacert, cert, key = cert, verify = '', insecure = '' } }: CloudConfig): TlsOptions {
  const [ca, certificate, privateKey] = [cacert, cert, key].map((path) => (path ? readCloudFile(path) : undefined));
  const isOff = /^(false|no|off|0)$/i.test(verify) || /^(true|yes|on|1)$/i.test(insecure);
  return { ca, cert: certificate, key: privateKey, rejectUnauthorized: !isOff };
}

function need({ source, values }: CloudConfig, name: string): string {
  const value = values[name];
  if (value) return value;
  throw unusable(source, `${source.includes('OS_*') ? `OS_${name.toUpperCase()}` : `"${name}"`} is missing`);
}

function domainOf({ values }: CloudConfig, of: 'user' | 'project'): object {
  for (const prefix of [`${of}_domain`, 'domain', 'default_domain']) {
    if (values[`${prefix}_id`]) return { id: values[`${prefix}_id`] };
    if (values[`${prefix}_name`]) return { name: values[`${prefix}_name`] };
  }
  return { id: values.default_domain ?? 'default' };
}

function userOf(config: CloudConfig): object {
  const { user_id: id } = config.values;
  return id ? { id } : { name: need(config, 'username'), domain: domainOf(config, 'user') };
}

function authOf(config: CloudConfig): object {
  const { values, source } = config;
  const usual = values.application_credential_secret ? 'v3applicationcredential' : 'password';
  const { auth_type: type = usual, project_id: id, project_name: name } = values;
  const by = (method: string, proof: object): object => ({ methods: [method], [method]: proof });
  if (type === 'v3applicationcredential') {
    const { application_credential_name: name, application_credential_id: id } = values;
    const which = name && !id ? { name, user: userOf(config) } : { id: need(config, 'application_credential_id') };
    // No scope is sent: an application credential is tied to its project, and Keystone rejects a scope with it.
    const secret = need(config, 'application_credential_secret');
    return { identity: by('application_credential', { ...which, secret }) };
  }
  // With no scope, Keystone takes the user's default project.
  const project = id ? { id } : name && { name, domain: domainOf(config, 'project') };
  const scope = project ? { project } : undefined;
  if (/^(v3)?token$/.test(type)) return { identity: by('token', { id: need(config, 'token') }), scope };
  if (/^(v3)?password$/.test(type))
    return { identity: by('password', { user: { ...userOf(config), password: need(config, 'password') } }), scope };
  throw unusable(source, `billet cannot log in by "${type}"; make an application credential, and use that`);
}

export function loginCall(config: CloudConfig): Call {
  const base = need(config, 'auth_url').replace(/(\/v3|\/v2\.0)?\/*$/, '');
  if (!/^https?:\/\//i.test(base) || !URL.canParse(base))
    throw unusable(config.source, 'its auth_url must be a URL, such as https://cloud.example:5000/v3');
  return { method: 'POST', url: new URL(`${base}/v3/auth/tokens`), body: { auth: authOf(config) } };
}

/**
 * Makes a service's URL end with the version that billet uses. A catalog may leave it out, and Nova's /v2 has no
 * microversions.
 */
function versioned(service: Service, url: string): string {
  const bare = url.replace(/\/+$/, '');
  if (service === 'compute') return bare.replace(/\/v2(?:\.1)?(\/[^/]+)?$|$/, '/v2.1$1');
  return bare.replace(/\/v2(\.0)?$|$/, service === 'network' ? '/v2.0' : '/v2');
}

function endpointsIn({ catalog = [] }: Token, { source, values }: CloudConfig): Pick<Session, 'region' | 'endpoints'> {
  const face = (values.interface ?? 'public').replace(/URL$/, '');
  const offered = (service: Service): { region: string; url: string }[] =>
    catalog
      .filter(({ type }) => type === service)
      .flatMap(({ endpoints }) => endpoints)
      .filter((endpoint) => endpoint.interface === face)
      .map(({ region_id, region, url }) => ({ region: region_id ?? region ?? '', url }));
  const regions = [...new Set(offered('compute').map(({ region }) => region))].sort();
  const { region_name: region = regions.length === 1 ? regions[0] : undefined } = values;
  if (regions.length === 0) throw unusable(source, `its catalog has no ${face} address for the compute service`);
  if (region === undefined || !regions.includes(region)) {
    const problem = region ? `it has no region "${region}"` : 'it has several regions';
    throw unusable(source, `${problem}; set the location's "region" to one of ${regions.join(', ')}`);
  }
  const endpoint = (service: Service): string => {
    const url = values[`${service}_endpoint_override`] ?? offered(service).find((one) => one.region === region)?.url;
    if (url && URL.canParse(url)) return versioned(service, url);
    throw unusable(source, `its catalog has no ${face} address for the ${service} service in ${region}`);
  };
  return {
    region,
    endpoints: { compute: endpoint('compute'), network: endpoint('network'), image: endpoint('image') },
  };
}

export function sessionFrom(answer: ApiResponse, config: CloudConfig): Session {
  const { source, values } = config;
  const token = answer.body?.token as Token | undefined;
  if (!answer.token || !token) {
    const secrets = SECRETS.flatMap((name) => values[name] ?? []);
    const { message } = faultOf(answer);
    const why = secrets.some((secret) => message.includes(secret)) ? `HTTP status ${answer.status}` : message;
    if (answer.status >= 429) throw new BilletError('unavailable', `cannot log in with ${source}: ${why}`);
    const advice = answer.body?.error ? 'check the user, the secret, the project and their domains' : 'check auth_url';
    throw new BilletError('invalid', `cannot log in with ${source}: ${why}; ${advice}`);
  }
  if (!token.project) throw unusable(source, 'it names no project; set project_name or project_id');
  const life = Date.parse(token.expires_at) - Date.parse(token.issued_at);
  return {
    token: answer.token,
    renewAt: Date.now() + life * USABLE_LIFE,
    project: token.project.id,
    ...endpointsIn(token, config),
  };
}
