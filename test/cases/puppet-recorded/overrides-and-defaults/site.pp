File['@ROOT@/early'] { content => "set before the declaration\n" }
file { '@ROOT@/early': }
define page ($text = 'own default') { file { "@ROOT@/${title}": content => "${text}\n" } }
Page { text => 'resource default' }
page { 'a': ; 'b': text => undef; 'c': }
Page <| title == 'c' |> { text => 'collected' }
class site {
  page { 'd': }
  File { mode => '0600' }
}
include site
$shared = { 'content' => "splat\n", 'mode' => '0640' }
Resource['file'] { '@ROOT@/splat': * => $shared }
create_resources('page', { 'e' => {}, 'f' => { 'text' => 'given' } }, { 'text' => 'shared' })
create_resources('@page', { 'unrealized' => {} })
file { '@ROOT@/read': content => File['@ROOT@/splat']['mode'] }
