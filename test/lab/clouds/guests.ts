// Neither emulator runs a guest, so a lab host stands in for one.
import { appendFileSync, writeFileSync } from 'node:fs';
import { load } from 'js-yaml';

/** Does to a lab host what cloud-init would: takes its host key from the user data, and lets the key pair in. */
export function cloudInit(network, host, { userData, publicKey }) {
  if (!userData.startsWith('#cloud-config\n')) throw new Error('cloud-init would not read this user data');
  const { ed25519_private, ed25519_public } = load(userData).ssh_keys;
  writeFileSync(host.path('/etc/ssh/ssh_host_ed25519_key'), ed25519_private);
  writeFileSync(host.path('/etc/ssh/ssh_host_ed25519_key.pub'), ed25519_public);
  appendFileSync(`${network.share}/authorized_keys`, `${publicKey}\n`);
}

/** Gives the function that boots the next of these hosts, or gives nothing once they are used up. */
export function guestsOn(network, hosts) {
  const spare = [...hosts];
  return (launch) => {
    const host = spare.shift();
    if (host) cloudInit(network, host, launch);
    return host;
  };
}
