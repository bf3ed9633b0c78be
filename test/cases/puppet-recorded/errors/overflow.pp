file { '@ROOT@/wrong': ensure => file }
$x = 9223372036854775807 + 1
