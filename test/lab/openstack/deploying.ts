// Deploys to the end, with lab hosts as the servers' guests.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { httpText, newHome } from '../../support/home.ts';
import { newHosts } from '../hosts/support.ts';
import { newProject } from './cloud.ts';
import { STEPS } from './faults.ts';
import { connect, floatingAddressOf } from './gateway.ts';

const SERVE = `node -e 'require("http").createServer((_, out) => out.end(os.hostname())).listen(8080)'`;

/** What the groups on a server's port let in. */
async function openings({ call }, server) {
  const [{ security_groups }] = await call.list('network', `/ports?device_id=${server}`, 'ports');
  const groups = await Promise.all(security_groups.map((id) => call('network', 'GET', `/security-groups/${id}`)));
  return groups
    .flatMap(({ security_group }) => security_group.security_group_rules)
    .filter(({ direction }) => direction === 'ingress')
    .map(({ remote_group_id, security_group_id, protocol, port_range_min: from, port_range_max: to, ...rule }) =>
      remote_group_id === security_group_id ? 'its group' : `${protocol} ${from}-${to} ${rule.remote_ip_prefix}`,
    )
    .sort();
}

function filesHolding(directory, secret) {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(secret))
    .map(({ name }) => name);
}

export function deploying() {
  test('a service is deployed, exposed, replaced when its server is deleted, and destroyed by a colleague', async () => {
    const guests = await newHosts({}, {}, {});
    const project = await newProject();
    const { url, proxy } = await connect(project, guests);
    const ours = `/users/${project.user.id}/application_credentials`;
    const made = await project.call('identity', 'POST', ours, { application_credential: { name: 'billet' } });
    const { id, secret } = made.application_credential;
    const blueprint = (expose, sshFrom = '10.77.0.0/16') =>
      JSON.stringify({
        name: 'site',
        location: {
          type: 'openstack',
          cloud: 'lab',
          user: 'admin',
          'floating-network': 'public',
          'ssh-from': sshFrom,
        },
        applications: {
          web: {
            constraints: 'cores=3 zones=nova',
            ports: { http: 8080 },
            expose,
            service: { start: SERVE, ready: { http: '/' } },
          },
          idle: {},
        },
      });
    const home = newHome({
      'site.yaml': blueprint(['http']),
      'clouds.yaml': `clouds: {lab: {auth_type: v3applicationcredential, auth: {auth_url: "${url}", application_credential_id: ${id}}}}`,
      'secure.yaml': `clouds: {lab: {auth: {application_credential_secret: "${secret}"}}}`,
    });
    const serverOf = async (unit) => {
      const { machine } = await home.unit(unit);
      const { id } = (await project.servers()).find(({ name }) => name.startsWith(`site-${machine}-`));
      return (await project.call('compute', 'GET', `/servers/${id}`)).server;
    };

    // Exposing needs a guest, and so meets its faults here and not in the matrix.
    const deployWith = async (fault) => {
      const trap = proxy.trap('PUT port', fault);
      const cut = async () => {
        await expect.poll(() => trap.isSprung, { interval: 200, timeout: 600_000 }).toBe(true);
        trap.cut();
      };
      await Promise.all([home.ok('deploy', 'site.yaml', '--yes'), cut()]);
      return trap;
    };

    const late = await deployWith('late');
    const unit = await home.unit('web/0');
    const host = guests.hosts.find(({ address }) => address === unit.address);
    expect(await httpText(unit)).toBe(host.name);
    expect(await host.run('ss -Htn state established sport = 22')).toContain(`${floatingAddressOf(host)}:22`);
    const [web, idle] = [await serverOf('web/0'), await serverOf('idle/0')];
    expect([web, idle].map(({ flavor }) => flavor.original_name)).toEqual(['large', 'medium']);
    expect(await openings(project, web.id)).toEqual(['its group', 'tcp 22-22 10.77.0.0/16', 'tcp 8080-8080 0.0.0.0/0']);
    expect(await openings(project, idle.id)).toEqual(['its group', 'tcp 22-22 10.77.0.0/16']);
    expect(proxy.steps.filter((step) => step === 'POST security-groups')).toHaveLength(2);
    expect(await home.json('audit')).toEqual([]);

    // The request that was held cannot undo a later change.
    const [port] = await project.call.list('network', `/ports?device_id=${web.id}`, 'ports');
    const setGroups = (security_groups) =>
      project.call('network', 'PUT', `/ports/${port.id}`, { port: { security_groups } });
    await setGroups([]);
    expect((await late.deliver()).status).toBe(412);
    await setGroups(port.security_groups);

    await project.call('compute', 'DELETE', `/servers/${idle.id}`);
    const { address, machine } = await home.unit('idle/0');
    await guests.hosts.find((one) => one.address === address).halt();
    await expect
      .poll(async () => (await home.status()).machines[machine].message, { interval: 1000, timeout: 120_000 })
      .toContain('has been deleted, and not by billet');
    home.write({ 'site.yaml': blueprint([], '10.77.9.9/17') });
    await deployWith('lost');
    expect((await home.unit('idle/1')).address).toBe(guests.hosts[2].address);
    expect(await openings(project, web.id)).toEqual(['its group', 'tcp 22-22 10.77.0.0/17']);
    const kinds = async () => (await project.things()).map((thing) => thing.split(' ')[0]).join(' ');
    await expect.poll(kinds, { interval: 1000 }).toBe('address address group port port server server');

    const colleague = await project.addUser();
    const auth = { auth_url: url, username: colleague.name, password: colleague.password, project_id: project.id };
    home.write({ 'clouds.yaml': JSON.stringify({ clouds: { lab: { auth } } }), 'secure.yaml': '' });
    await home.ok('destroy', 'site', '--yes');
    expect(await project.things()).toEqual([]);
    const changes = new Set(proxy.steps.filter((step) => !/^GET|tokens/.test(step)));
    const known = Object.values(STEPS).flatMap(({ changes }) => changes.map((step) => step.split('#')[0]));
    expect(changes).toEqual(new Set([...known, 'PUT port', 'DELETE security-group-rule']));
    for (const word of [secret, colleague.password]) expect(filesHolding(home.path, word)).toEqual([]);
  });
}
