// Replacements for the Ruby functions of well-known modules. Each is a file as a user would put it in
// lib/billet/functions.
import { Source } from '../syntax/source.ts';

const FILES = {
  'apache/bool2httpd.pp': `
function apache::bool2httpd($value) >> String {
  case $value {
    undef, false, /(?i)false/: { 'Off' }
    true, /(?i)true/: { 'On' }
    default: { "\${value}" }
  }
}`,
  'is_service_default.pp': `
function is_service_default($value) >> Boolean {
  $value =~ Enum['<SERVICE DEFAULT>']
}`,
  'memcached/max_memory.js': `
module.exports = function (limit) {
  const wanted = String(limit === null || limit === false ? '95%' : limit);
  if (!wanted.endsWith('%')) return parseInt(wanted, 10) || 0;
  const [, amount, unit] = /([\\d.]+)\\s*([KMGTP]?)/i.exec(this.call('fact', 'memorysize'));
  const bytes = amount * 1024 ** ' KMGTP'.indexOf(unit.toUpperCase() || ' ');
  return Math.floor(Math.floor(bytes / 2 ** 20) * (parseFloat(wanted) / 100));
};`,
};

export const SHIPPED: Record<string, Source> = Object.fromEntries(
  Object.entries(FILES).map(([name, text]) => [name, new Source(`billet's ${name}`, text)]),
);
