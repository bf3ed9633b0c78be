# Every value ends up in the catalog, where it is compared with what stdlib's own Ruby gives.
$hash = { 'b' => 1, 'a' => [1, 2], 'c' => undef, 'd' => { 'e' => '' } }
$data = {
  'name' => 'web', 'port' => 80, 'ratio' => 1.0, 'on' => true, 'none' => undef, 'empty' => [], 'nothing' => {},
  'typed' => ['', '80', '1.5', 'true', 'no', 'y', 'null', '~', '010', '089', '1:30', '2020-01-31', '1e3', '0x1f', '1.2.3'],
  'marks' => ['/etc', '-a', '*', 'a: b', 'a #b', 'a:', "it's", 'say "x"', '"x"', ' a', 'a ', ':a', 'é', "a\tb", 'a,b', '_a'],
  'lines' => ["a\nb", "a\nb\n", "a\n", " a\nb", "a\n\nb\n\n"],
  'long' => [sprintf('%s end', join(range(1, 40), ' word ')), { 'k' => "/${join(range(1, 40), ' x ')}" }],
  'nested' => [[1, [2]], { 'a' => { 'b' => [{ 'c' => 1, 'd' => [] }] } }, undef], 10 => 'ten',
}

ensure_packages(['curl', 'jq'])
ensure_packages('curl', { 'ensure' => 'present' })
ensure_packages({ 'git' => { 'ensure' => 'latest' } }, { 'tag' => 'tools' })
ensure_resource('user', ['ann', 'bob'], { 'shell' => '/bin/sh' })
ensure_resource('user', 'ann', { 'shell' => '/bin/sh' })
ensure_resources('group', { 'ops' => { 'gid' => 900 }, 'dev' => undef }, { 'system' => true })

validate_absolute_path('/a', ['/b', 'C:/c'])
validate_array([], [1])
validate_bool(true)
validate_hash({})
validate_integer(['1', 5], 5, 1)
validate_numeric('1.5', 2)
validate_re('abc', ['^x', 'b'])
validate_slength('abc', 3, 1)
validate_string('a', undef)
validate_ip_address('::1', '10.0.0.1')
validate_legacy(String, 'validate_string', 'a')

$samples = [1, '1', '01', '-1', 1.5, '1.5', 'a', '', true, [], {}, '/a', '10.0.0.1', '10.0.0.0/8', '::1', '1.2.3', 'a.org', 'a_b.org', 'a@b.org', '00:11:22:aa:bb:cc']
$tests = [
  'is_absolute_path', 'is_array', 'is_bool', 'is_domain_name', 'is_email_address', 'is_float', 'is_hash', 'is_integer',
  'is_numeric', 'is_string',
]
$tests.each |$test| {
  notify { $test: message => $samples.filter |$sample| { call($test, $sample) } }
}
['is_ip_address', 'is_ipv4_address', 'is_ipv6_address', 'is_mac_address'].each |$test| {
  notify { $test: message => $samples.filter |$sample| { $sample =~ String and call($test, $sample) } }
}

$results = {
  'any2array' => [any2array(), any2array(undef), any2array(''), any2array('a'), any2array([1]), any2array(1, [2]), any2array($hash)],
  'any2bool' => [0, 1, '-1', '2', 'N', 'yes', '', undef, [], false].map |$it| { any2bool($it) },
  'base64' => [base64('encode', join(range(1, 40))), base64('encode', '??>', 'strict'), base64('encode', '??>', 'urlsafe'), base64('decode', 'YQ==') == 'a'],
  'paths' => [basename('/a/b.c'), basename('/a/b.c', '.c'), basename('/a/b/'), basename('/'), dirname('/a/b/'), dirname('a'), stdlib::extname('a.tar.gz')],
  'booleans' => [bool2num(true), bool2num('no'), bool2str(true), bool2str(false, 'on', 'off'), num2bool('0'), num2bool(2), str2bool('Y'), str2bool('')],
  'numbers' => [clamp(5, 1, 3), clamp('24', [575, 187]), convert_base(254, 16), to_bytes('4 MB'), to_bytes('1.5k'), to_bytes(7)],
  'concat' => [concat([1], [2, [3]], 4), concat([], undef)],
  'count' => [count([1, undef, '', 1]), count([1, 2, 1], 1)],
  'merge' => [merge($hash, { 'b' => 2 }, undef, ''), deep_merge($hash, { 'd' => { 'f' => 1 }, 'a' => [3] }), ['a', 'b'].merge |$all, $it| { { $it => $all.length } }],
  'delete' => [delete([1, 2, 1], 1), delete($hash, ['a', 'b']), delete('banana', 'an'), delete_at([1, 2, 3], 1), delete_regex(['ab', 'abc'], 'a.')],
  'delete_values' => [delete_undef_values($hash), delete_undef_values([1, undef, '']), delete_values($hash, 1)],
  'sets' => [difference([1, 1, 2], [2]), intersection([1, 1, 2], [1]), union([1, 2], [2, 3], [4]), member([1, 'a'], 'A'), member([1, 2], [2, 1])],
  'dig44' => [dig44($hash, ['a', 1]), dig44($hash, ['x', 'y'], 'none')],
  'filters' => [grep(['ab', 'b', 'c'], 'b'), reject(['ab', 'c'], 'b'), has_key($hash, 'c'), hash(['a', 1, 'b', 2])],
  'joins' => [join_keys_to_values({ 'a' => 1, 'b' => [2, 3], 'c' => undef }, '='), prefix([1, 'a'], 'x'), prefix({ 'a' => 1 }, 'x'), suffix(['a'], 'x')],
  'pick' => [pick(undef, '', false, 1), pick([], 1), pick_default(undef, ''), pick_default('', undef), pick_default('', 'a', 'b')],
  'range' => [range(1, 3), range('0', '9', 4), range('a', 'c'), range('web08', 'web11'), range('01', '03'), range(3, 1)],
  'order' => [reverse([1, 2]), reverse('ab'), values_at([1, 2, 3, 4], [0, '2-3']), zip([1, 2], [3]), zip([1], [2], true)],
  'text' => [dos2unix("a\r\nb"), unix2dos("a\nb\r\n"), regexpescape(['a.b*', 1]), squeeze('aabb  c'), swapcase('aB'), uriescape('a b/é?c=%[]#')],
  'affixes' => [stdlib::start_with('abc', ['x', 'a']), stdlib::end_with('abc', 'b')],
  'shell' => [shell_escape("a b'c\n"), shell_join(['a', '', 'b=c d']), shell_split('a "b \" c" d\ e \'f\'g') == ['a', 'b " c', 'd e', 'fg']],
  'addresses' => [enclose_ipv6(['10.0.0.1', 'FE80:0::1', '*']), stdlib::ip_in_range('10.1.2.3', ['::/0', '10.0.0.0/8']), stdlib::ip_in_range('::2', '::/127')],
  'random' => [fqdn_rand_string(12), fqdn_rand_string(5, 'xyz', 'seed'), fqdn_rotate(range(1, 30)), fqdn_rotate('abcdefgh', 'seed'), seeded_rand(1000, 'seed')],
  'facts' => [fact('os.family'), fact('os.nothing'), has_interface_with('lo'), has_ip_address('127.0.0.1'), has_ip_network('10.9.0.0'), $root_home, $service_provider, $package_provider],
  'catalog' => [getparam(User['ann'], 'shell'), getparam(User['ann'], 'home'), defined_with_params(User['ann'], { 'shell' => 'x' }), defined_with_params(User['bob'], '')],
  'types' => [is_a(1, Integer), "${type_of([1])}"],
  'parse' => [parsejson('{"a": [1.0, null]}'), parsejson('{', 'bad'), parseyaml("a: [yes, 010]"), loadyaml('/nowhere.yaml', 1), load_module_metadata('stdlib')['name']],
  'to_json' => to_json($data),
  'to_json_pretty' => [to_json_pretty($data), to_json_pretty($hash, true)],
  'to_yaml' => to_yaml($data),
  'to_yaml of scalars' => [to_yaml('a'), to_yaml(1), to_yaml([]), to_yaml("a\nb")],
  'erb libraries' => inline_template(@(ERB)),
    <% require 'json'; require 'yaml'; require 'ipaddr' -%>
    <%= @hash.to_json %> <%= JSON.pretty_generate(@hash) %> <%= @hash.to_yaml %> <%= JSON.parse('[1, "a"]') %>
    <% net = IPAddr.new('10.1.2.3/255.255.0.0') -%>
    <%= [net.to_s, net.prefix, net.ipv6?, net.include?('10.1.9.9'), net.mask(8).to_s, IPAddr.new('[FE80:0::1]').to_s, net.to_i] %>
    | ERB
  'erb rescue' => inline_template(@(ERB)),
    <% ['1', 'x', nil].each do |it| begin -%>
    <%= Integer(it) %><% rescue ArgumentError %>bad<% rescue TypeError, KeyError %>none<% else %> fine<% ensure %>;<% end end %>
    <% a = @nothing.length rescue 'no length' %><%= a %>
    <% begin; raise ArgumentError, 'why'; rescue => e %><%= e.message %><% end %>
    <%= scope.to_hash['hash'] %> <%= scope.to_hash.has_key?('nothing') %> <%= scope.to_hash['kernel'] %>
    | ERB
  'erb methods' => inline_template(@(ERB)),
    <%= [[1, 2].product([3, 4], [5]), [[1, 2], [3, 4]].transpose, [1, 2, 3].values_at(0, -1, 5), [1, 2].insert(-2, 9), [1, 2].delete_at(-1)] %>
    <%= [[1, 2, 1].take_while { |n| n < 2 }, [1, 2, 1].drop_while { |n| n < 2 }, [1, 2].filter_map { |n| n if n > 1 }, %w[a b].grep_v(/a/)] %>
    <%= [@hash.slice('a', 'x'), @hash.except('a', 'd'), @hash.key(1), 'a=b=c'.partition('='), 'a=b=c'.rpartition('='), 'aab'.count('a'), 'a'.casecmp('B')] %>
    | ERB
}
$results.each |$name, $result| {
  notify { $name: message => $result }
}
