import { expect, test } from 'vitest';
import { addressToInteger, formatAddress, networkIncludes, readAddress } from '../../src/system/ruby/ip-address.ts';

test.for([
  ['10.1.2.3', '10.1.2.3/32'],
  ['10.1.2.3/255.255.0.0', '10.1.0.0/16'],
  ['[FE80:0::1]', 'fe80::1/128'],
  ['fe80::1%eth0/ffff:ffff::', 'fe80::/32'],
  ['1:0:0:2:0:0:0:3', '1:0:0:2::3/128'],
])('%s is read as %s', ([text, expected]) => {
  const address = readAddress(text);
  expect(`${formatAddress(address)}/${address.prefix}`).toBe(expected);
});

test.for(['10.1', '010.1.2.3', '0x7f.0.0.1', '10.1.2.3/33', '10.1.2.3/255.0.255.0', '10.1.2.3/ffff::', '10.1.2.3%a'])(
  '%s is no address',
  (text) => expect(readAddress(text)).toBeUndefined(),
);

test('an IPv4 address inside an IPv6 address keeps its value', () => {
  const values = ['::0.0.1.2', '::ffff:0.0.1.2'].map((text) => addressToInteger(readAddress(text)));
  expect(values).toEqual([0x102n, 0xffff00000102n]);
});

test.for([
  ['10.0.0.0/8', '10.9.0.0/16', true],
  ['10.0.0.0/16', '10.0.0.0/8', false],
  ['10.0.0.0/8', '11.0.0.1', false],
  ['::/0', '10.0.0.1', false],
])('%s includes %s: %s', ([network, other, expected]) => {
  expect(networkIncludes(readAddress(network), readAddress(other))).toBe(expected);
});
