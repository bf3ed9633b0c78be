file { '@ROOT@/wrong': ensure => file }
node 'no-such-host' {}
