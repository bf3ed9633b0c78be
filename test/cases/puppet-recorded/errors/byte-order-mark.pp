file { '@ROOT@/wrong': ensure => file }
