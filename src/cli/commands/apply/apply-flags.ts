/** The flags of `billet apply`. Flags that Puppet has too keep Puppet's spelling. */
export interface ApplyFlags {
  execute?: string;
  catalog?: string;
  modulepath?: string;
  hiera_config?: string;
  certname?: string;
  checkSupport?: boolean;
  noop?: boolean;
  tags?: string[];
  skip_tags?: string[];
  show_diff?: boolean;
  detailedExitcodes?: boolean;
  forgetRefreshes?: boolean;
  json?: boolean;
  debug?: boolean;
}
