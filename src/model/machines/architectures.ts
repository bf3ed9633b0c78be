// Constraints name an architecture as Debian does. Kernels, LXD and OpenStack name the processor, as `uname -m` does.
import { own } from '../value.ts';

const PROCESSORS = { amd64: 'x86_64', arm64: 'aarch64', ppc64el: 'ppc64le', armhf: 'armv7l', i386: 'i686' };

export function processorOf(architecture: string): string {
  return own(PROCESSORS, architecture) ?? architecture;
}

export function architectureOf(processor: string): string {
  return Object.entries(PROCESSORS).find(([, each]) => each === processor)?.[0] ?? processor;
}
