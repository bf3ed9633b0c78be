class defined_later { file { '@ROOT@/out': content => "${word}\n" } }
