file { '@ROOT@/wrong': ensure => file }
$x = 1
$x = 2
