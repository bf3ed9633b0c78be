file { '@ROOT@/wrong': ensure => file }
realize(Notify['n'])
