file { '@ROOT@/wrong': ensure => file }
$x = 'a' ? { 'b' => 1 }
