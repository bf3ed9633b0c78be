import { textThat } from '../../formats/common/location-settings.ts';
import { quote } from '../../formats/problems/problems.ts';
import { flag, text } from '../../formats/yaml/scalars.ts';
import { BilletError } from '../../model/errors.ts';
import { cloudSettings, oneOrMore } from '../common/cloud/settings.ts';

const REGION = /^[a-z]+(-[a-z]+)+-\d+$/;

export const settings = cloudSettings({
  keys: {
    region: textThat('a region, such as us-east-1', (written) => REGION.test(written)),
    subnets: oneOrMore("a subnet's id, or a list of them", text),
    'public-address': flag,
  },
  parseShortForm(region) {
    if (REGION.test(region)) return { region };
    throw new BilletError('invalid', `cannot read the region ${quote(region)}: write one such as us-east-1`);
  },
});
