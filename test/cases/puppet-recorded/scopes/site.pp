$where = 'top'
function seen() { "${where} [${local}]" }
define note { file { "@ROOT@/${title}": content => "${where} [${local}]\n" } }
class inner { file { '@ROOT@/inner': content => "${where} [${local}] ${outer::local} ${seen()}\n" } }
class outer ($late = $given, $given = undef) {
  $local = 'outer'
  include inner
  note { 'from-class': }
  class nested { file { '@ROOT@/nested': content => "${name} ${outer::late}\n" } }
  include outer::nested
  return()
  file { '@ROOT@/wrong': ensure => file }
}
note { 'from-top': }
node default {
  $where = 'node'
  class { 'outer': given => 'later parameter' }
}
