file { '@ROOT@/wrong': ensure => file }
inclde a
