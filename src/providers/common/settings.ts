// The settings that several types of location have.
import { type Settings, textThat } from '../../formats/common/location-settings.ts';
import type { Problems } from '../../formats/problems/problems.ts';
import { get, type Node } from '../../formats/yaml/node.ts';
import { parseImage } from './lxd/image-name.ts';

/** OpenSSH puts the user into shell commands for ProxyCommand and Match, so a name holds no sign that a shell knows. */
export const user = textThat("a user's name", (written) => /^\w[\w.@-]*$/.test(written));

/** Reports the setting `key` unless it names an LXD image, or is absent. Returns the settings unchanged. */
export function checkLxdImage(key: string, settings: Settings, node: Node, problems: Problems): Settings {
  problems.attempt(get(node, key), () => parseImage(settings[key]));
  return settings;
}
