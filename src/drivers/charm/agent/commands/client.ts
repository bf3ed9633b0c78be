// The program behind every hook command. It is Perl because that starts in about a millisecond, speaks to a unix
// socket with no module, and is part of every Debian and Ubuntu.

export const PERL = '/usr/bin/perl';

/**
 * Each message is a 32-bit length and that many bytes. It sends the context's id, its own name and its arguments.
 * The agent asks for files with `r` and a path, which only the caller can open, and ends with `x` and the outcome.
 */
export const CLIENT = String.raw`#!${PERL}
my ($name) = $0 =~ m{([^/]+)$};
sub quit { print STDERR "ERROR cannot run $name: $_[0]\n"; exit 1 }
my ($folder) = $ENV{JUJU_AGENT_SOCKET_ADDRESS} =~ m{^(.*)/socket$} or quit 'it works only inside a hook';
my ($held, $agent);
open($held, '<', $folder) && socket($agent, 1, 1, 0) && connect($agent, pack 'S Z*', 1, '/proc/self/fd/' . fileno($held) . '/socket')
  or quit "the agent does not answer: $!";
binmode $_ for $agent, STDIN, STDOUT, STDERR;
sub put { local $| = 1; print pack 'N/a*', $_[0] }
sub take { read($agent, my $bytes, $_[0]) == $_[0] or quit 'the agent has gone'; $bytes }
select $agent;
put join "\0", $ENV{JUJU_CONTEXT_ID}, $name, @ARGV;
while (1) {
  my ($kind, $body) = unpack 'a a*', take unpack 'N', take 4;
  if ($kind eq 'x') {
    my ($status, $out, $err) = unpack 'C N/a a*', $body;
    print STDOUT $out;
    print STDERR $err;
    exit $status;
  }
  local $/;
  my $file;
  put $body eq '-' ? '+' . <STDIN> : open($file, '<:raw', $body) ? '+' . <$file> : "-$!";
}
`;
