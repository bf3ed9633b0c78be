# Compiles many manifests with real Puppet in one process, since its start costs seconds.
# Takes a module path and a directory of NAME.pp, and writes NAME.json or NAME.error beside each, and its facts as `facts`.
require 'facter'
require 'puppet'
require 'tmpdir'

modulepath, directory = ARGV
abort 'This runs only inside the lab.' unless ENV['BILLET_LAB'] == 'sealed'
abort 'Facter would ask a cloud for facts.' unless Facter::Options[:blocked_facts].include?('ec2_metadata')

own = Dir.mktmpdir
directories = %w[confdir codedir vardir logdir rundir publicdir].flat_map { |name| ["--#{name}", own] }
Puppet.initialize_settings(directories)
environment = Puppet::Node::Environment.create(:production, modulepath.split(':'))
facts = Puppet.override(current_environment: environment, environments: Puppet::Environments::Static.new(environment)) do
  Puppet::Node::Facts.indirection.find(Puppet[:certname], environment: environment)
end
File.write(File.join(directory, 'facts'), facts.values.to_json)

Dir[File.join(directory, '*.pp')].sort.each do |manifest|
  fresh = Puppet::Node::Environment.create(:production, modulepath.split(':'), manifest)
  Puppet.override(current_environment: fresh, environments: Puppet::Environments::Static.new(fresh), rich_data: true) do
    node = Puppet::Node.new(Puppet[:certname], environment: fresh)
    node.fact_merge(Puppet::Node::Facts.new(facts.name, JSON.parse(facts.values.to_json)))
    node.add_server_facts('environment' => 'production')
    catalog = Puppet::Parser::Compiler.compile(node).filter(&:virtual?)
    Puppet.override(loaders: Puppet::Pops::Loaders.new(fresh)) { File.write(manifest.sub(/pp\z/, 'json'), catalog.to_json) }
  end
rescue StandardError, ScriptError => error
  File.write(manifest.sub(/pp\z/, 'error'), error.message)
end
