// One moto for a test file, and a way to see what it holds that does not go through any proxy.
import { execFileSync, spawn } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect } from 'vitest';
import { forward } from './proxy.ts';
import { all, parse, text } from './xml.ts';

const DEBIAN = '136693071363';
/** Only `newest` is the default for amd64: each of the others wins by one measure. */
export const IMAGES = {
  older: { ami_id: 'ami-00000000000000001', name: 'debian-13-amd64-20260101-1' },
  newest: { ami_id: 'ami-00000000000000002', name: 'debian-13-amd64-20260601-2' },
  oldRelease: { ami_id: 'ami-00000000000000003', name: 'debian-12-amd64-20260901-3' },
  backports: { ami_id: 'ami-00000000000000004', name: 'debian-13-backports-amd64-20260901-4' },
  impostor: { ami_id: 'ami-00000000000000005', name: 'debian-14-amd64-20260901-5', owner_id: '111111111111' },
  arm: { ami_id: 'ami-00000000000000006', name: 'debian-13-arm64-20260701-6', architecture: 'arm64' },
};
const IMAGE = {
  description: '',
  owner_id: DEBIAN,
  public: true,
  state: 'available',
  architecture: 'x86_64',
  image_type: 'machine',
  platform: null,
  root_device_name: '/dev/xvda',
  root_device_type: 'ebs',
  virtualization_type: 'hvm',
  hypervisor: 'xen',
  image_location: null,
  sriov: 'simple',
};

export function tagOf(item, key) {
  const tag = all(item, 'tagSet/item').find((one) => text(one, 'key') === key);
  return tag && text(tag, 'value');
}

export function useMoto() {
  if (process.env.BILLET_LAB !== 'sealed') throw new Error('moto runs only inside test/lab/sealed.sh');
  let server;
  let origin;

  const moto = {
    /** Gives `{ status, body }`. moto tells services and regions apart by the signature, and checks nothing else of it. */
    send(parameters, service = 'ec2') {
      const headers = {
        'content-type': 'application/x-www-form-urlencoded',
        authorization: `AWS4-HMAC-SHA256 Credential=dummy/20260101/us-east-1/${service}/aws4_request, SignedHeaders=host, Signature=0`,
      };
      const body = String(new URLSearchParams({ Version: '2016-11-15', ...parameters }));
      return forward(origin, { method: 'POST', path: '/', headers, body });
    },
    async call(Action, parameters = {}) {
      const { status, body } = await moto.send({ Action, ...parameters });
      expect(status, body).toBe(200);
      return parse(body);
    },
    /** Those that have not been terminated. */
    async instances(deployment) {
      const filters = {
        'Filter.1.Name': 'instance-state-name',
        'Filter.1.Value.1': 'running',
        'Filter.1.Value.2': 'pending',
        'Filter.1.Value.3': 'stopped',
        ...(deployment && { 'Filter.2.Name': 'tag:billet:deployment', 'Filter.2.Value.1': deployment }),
      };
      return all(await moto.call('DescribeInstances', filters), 'reservationSet/item/instancesSet/item');
    },
    machines: async (deployment) => (await moto.instances(deployment)).map((item) => text(item, 'instanceId')),
    /** Without interfaces, which moto never deletes. */
    async things() {
      const kinds = [
        ['DescribeVolumes', 'volumeSet', 'volumeId'],
        ['DescribeSecurityGroups', 'securityGroupInfo', 'groupName'],
        ['DescribeKeyPairs', 'keySet', 'keyName'],
        ['DescribeAddresses', 'addressesSet', 'publicIp'],
      ];
      const things = await moto.machines();
      for (const [action, list, id] of kinds)
        things.push(...all(await moto.call(action), `${list}/item`).map((item) => `${id} ${text(item, id)}`));
      return things.sort();
    },
  };

  beforeAll(async () => {
    const images = join(mkdtempSync(join(tmpdir(), 'billet-moto-')), 'images.json');
    writeFileSync(images, JSON.stringify(Object.values(IMAGES).map((image) => ({ ...IMAGE, ...image }))));
    const program = execFileSync('bash', [fileURLToPath(new URL('moto.sh', import.meta.url))], {
      encoding: 'utf8',
    }).trim();
    const env = {
      MOTO_AMIS_PATH: images,
      MOTO_ENABLE_AMI_VALIDATION: 'true',
      MOTO_EC2_ENABLE_INSTANCE_TYPE_VALIDATION: 'true',
      MOTO_ENABLE_KEYPAIR_VALIDATION: 'true',
      AWS_EC2_METADATA_DISABLED: 'true',
    };
    server = spawn(program, ['-H', '127.0.0.1', '-p', '0'], { env, stdio: ['ignore', 'ignore', 'pipe'] });
    origin = await new Promise((resolve, reject) => {
      let said = '';
      server.on('close', () => reject(new Error(`moto has ended: ${said}`)));
      server.stderr.on('data', (bytes) => {
        said = (said + bytes).slice(-4000);
        const [, url] = /Running on (http:\S+)\s/.exec(said) ?? [];
        if (url) resolve(url);
      });
    });
    await moto.things();
  });
  afterAll(() => void server?.kill());

  // moto's records are not safe for threads, and it gains nothing from them.
  const { send } = moto;
  let turn = Promise.resolve();
  moto.send = (...args) => {
    turn = turn.catch(() => {}).then(() => send(...args));
    return turn;
  };
  return moto;
}
