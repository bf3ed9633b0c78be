file { '@ROOT@/wrong': ensure => file }
class a { notify { 'n': } }
include a
Notify['n'] { message => 'm' }
