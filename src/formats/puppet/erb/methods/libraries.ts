// What templates use of Ruby's json, yaml and ipaddr.

import { addressToInteger, networkIncludes, readAddress } from '../../../../system/ruby/ip-address.ts';
import { PuppetError } from '../../errors.ts';
import { Source } from '../../syntax/source.ts';
import { parseData } from '../../values/deserialize.ts';
import { rubyText } from '../../values/display.ts';
import { toJson, toYaml } from '../../values/serialize.ts';
import type { Val } from '../../values/value.ts';
import { IpAddress, raise } from '../objects.ts';
import { argument, type Invocation, type Methods, textArgument, unsupported } from './method.ts';

function addressOf(value: Val): IpAddress {
  if (value instanceof IpAddress) return value;
  const address = typeof value === 'string' ? readAddress(value) : undefined;
  if (address) return new IpAddress(address);
  return raise(`invalid address: ${rubyText(value)}`, 'IPAddr::InvalidAddressError', 'IPAddr::Error', 'ArgumentError');
}

/** The value to serialise or parse. Options are refused, since ignoring them would change the layout. */
function subjectOf(call: Invocation, self?: Val): Val {
  if (call.args.length > (self === undefined ? 1 : 0)) unsupported(`options for ${call.name}`);
  return self === undefined ? argument(call) : self;
}

export const SERIALIZERS: Methods<Val> = {
  to_json: (self, call) => toJson(subjectOf(call, self)),
  to_yaml: (self, call) => toYaml(subjectOf(call, self)),
};

export const LIBRARY_CLASSES: Methods<Val> = {
  'IPAddr.new': (_, call) => addressOf(subjectOf(call)),
  'JSON.generate JSON.dump': (_, call) => toJson(subjectOf(call)),
  'JSON.pretty_generate': (_, call) => toJson(subjectOf(call), ''),
  'JSON.parse': (_, call) => {
    const source = new Source('JSON.parse', textArgument(call));
    try {
      return parseData(source, 'json');
    } catch (error) {
      if (!(error instanceof PuppetError)) throw error;
      return raise('cannot parse this text: it is not valid JSON', 'JSON::ParserError');
    }
  },
  'YAML.dump': (_, call) => toYaml(subjectOf(call)),
};

export const IP_ADDRESS: Methods<IpAddress> = {
  'ipv4?': ({ address }) => address.bits === 32,
  'ipv6?': ({ address }) => address.bits === 128,
  'include? ===': ({ address }, call) => networkIncludes(address, addressOf(argument(call)).address),
  mask: (self, call) => addressOf(`${self}/${rubyText(argument(call))}`),
  prefix: ({ address }) => BigInt(address.prefix),
  to_i: ({ address }) => addressToInteger(address),
};
