file { '@ROOT@/third': content => "${word}\n" }
