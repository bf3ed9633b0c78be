Exec { path => '/usr/bin:/bin' }
exec { 'accepted': command => 'echo accepted >> @ROOT@/trace; exit 3', returns => [2, '3'] }
exec { 'zero-refused': command => 'echo zero-refused >> @ROOT@/trace', returns => 1 }
exec { 'third-time': command => 'echo try >> @ROOT@/tries; test $(wc -l < @ROOT@/tries) -ge 3', tries => 5 }
exec { 'missing-in-guard': command => 'echo wrong >> @ROOT@/trace', unless => 'true && no-such-program' }
exec { 'missing-in-shell-guard': command => 'echo wrong >> @ROOT@/trace', unless => 'no-such-program', provider => shell }
exec { 'quoted': command => '"/bin/echo" quoted >> @ROOT@/trace' }
exec { 'guard-umask': command => 'true', onlyif => 'touch @ROOT@/by-guard', umask => '027' }
