#!/usr/bin/perl
# The program behind every hook command: each command's name is a link to it. It is Perl because Perl starts in about a
# millisecond, reaches a Unix socket without any module, and is part of every Debian and Ubuntu.
#
# Each message is a 32-bit length and that many bytes. The client first sends the context's id, the command's name and
# its arguments, separated by NULs. The agent (server.ts) then sends one of:
#   r PATH                   Read this file, which only the caller can open; "-" is standard input.
#                            The client answers "+" and the content, or "-" and the error.
#   x STATUS STDOUT STDERR   Print and exit. STATUS is one byte, and STDOUT has its own 32-bit length.

# The numbers are Linux's. Loading the Socket module would take longer than all the rest.
my ($AF_UNIX, $SOCK_STREAM) = (1, 1);
my ($name) = $0 =~ m{([^/]+)$};
my ($held_directory, $agent);

sub quit {
  print STDERR "ERROR cannot run $name: $_[0]\n";
  exit 1;
}

sub send_message {
  print $agent pack('N/a*', $_[0]);
}

sub read_bytes {
  read($agent, my $bytes, $_[0]) == $_[0] or quit 'the agent has gone';
  return $bytes;
}

sub file_reply {
  my ($path) = @_;
  local $/;
  return '+' . <STDIN> if $path eq '-';
  open(my $file, '<:raw', $path) or return "-$!";
  return '+' . <$file>;
}

my ($directory) = $ENV{JUJU_AGENT_SOCKET_ADDRESS} =~ m{^(.*)/socket$} or quit 'it works only inside a hook';

# A socket's path may have only 107 bytes, so connect through a descriptor of its directory.
open($held_directory, '<', $directory)
  && socket($agent, $AF_UNIX, $SOCK_STREAM, 0)
  && connect($agent, pack('S Z*', $AF_UNIX, '/proc/self/fd/' . fileno($held_directory) . '/socket'))
  or quit "the agent does not answer: $!";
binmode $_ for $agent, STDIN, STDOUT, STDERR;

# Send each message at once.
select $agent;
$| = 1;

send_message(join "\0", $ENV{JUJU_CONTEXT_ID}, $name, @ARGV);
while (1) {
  my ($kind, $body) = unpack 'a a*', read_bytes(unpack 'N', read_bytes(4));
  if ($kind eq 'x') {
    my ($status, $stdout, $stderr) = unpack 'C N/a a*', $body;
    print STDOUT $stdout;
    print STDERR $stderr;
    exit $status;
  }
  send_message(file_reply($body));
}
