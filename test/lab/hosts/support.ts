import { onTestFinished } from 'vitest';
import { newNetwork } from './network.mjs';

/**
 * A network with one host for each of `kinds` (`{ node, systemd }`), gone when the test ends. Call it before
 * `newHome`, so that the home's deployments are destroyed while their hosts still answer.
 */
export async function newHosts(...kinds) {
  const network = await newNetwork();
  onTestFinished(network.close);
  const hosts = await Promise.all(kinds.map(network.add));
  /** The short form of a location with all the hosts. */
  const location = (user = 'root') => `ssh:${user}@${hosts.map(({ address }) => address).join(',')}`;
  return { network, hosts, location };
}
