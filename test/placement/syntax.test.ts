import { expect, test } from 'vitest';
import { formatPlacement, parsePlacement } from '../../src/model/blueprint/placement.ts';
import { parseConstraints } from '../../src/model/machines/constraints.ts';

test.each([
  ['10', { kind: 'machine', machine: '10' }],
  ['kvm:new', { kind: 'new', container: 'kvm' }],
  ['lxd', { kind: 'application', application: 'lxd' }],
  ['lxd:my-db/2', { kind: 'slot', application: 'my-db', slot: 2, container: 'lxd' }],
])('the placement %s is read and written back', (text, placement) => {
  expect(parsePlacement(text)).toEqual(placement);
  expect(formatPlacement(placement)).toBe(text);
});

test('lxc means lxd', () => {
  expect(formatPlacement(parsePlacement(' lxc: 0 '))).toBe('lxd:0');
});

test.each([
  ['zone=a', 'the constraint "zones=a"'],
  ['0/lxd/1', 'write "lxd:0"'],
  ...['', 'new/0', 'lxd:', 'lxd:lxd:0', 'docker:0', '01', '-1', 'db/x', 'db/1/2', '../db'].map((text) => [
    text,
    'write a machine',
  ]),
])('the placement "%s" is refused', (text, message) => {
  expect(() => parsePlacement(text)).toThrow(message);
});

test.each([
  ['', {}],
  ['cpu-cores=2  mem=1.5G root-disk=100', { cores: 2, mem: 1536, 'root-disk': 100 }],
  ['mem=4GB root-disk=1t', { mem: 4096, 'root-disk': 1_048_576 }],
  ['tags=b,^c,a zones=z mem=', { tags: ['^c', 'a', 'b'], zones: ['z'] }],
  ['instance-type=big\\ one allocate-public-ip=False', { 'instance-type': 'big one', 'allocate-public-ip': false }],
])('the constraints "%s" are read', (text, constraints) => {
  expect(parseConstraints(text)).toEqual(constraints);
});

test.each([
  ['memory=4G', 'there is no "memory"'],
  ['cores=2 cpu-cores=2', 'given twice'],
  ['cores=-1', 'a whole number'],
  ['mem=lots', 'a size such as'],
  ['cores=2,mem=4G', 'not commas'],
  ['mem 4G', 'KEY=VALUE'],
])('the constraints "%s" are refused', (text, message) => {
  expect(() => parseConstraints(text)).toThrow(message);
});
