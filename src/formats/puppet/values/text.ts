// Ruby's string methods, which Puppet's functions and ERB share.

export const capitalize = (text: string): string => text.toLowerCase().replace(/^./su, (first) => first.toUpperCase());
export const lstrip = (text: string): string => text.replace(/^[\0\t-\r ]+/, '');
export const rstrip = (text: string): string => text.replace(/(?<![\0\t-\r ])[\0\t-\r ]+$/, '');
export const strip = (text: string): string => lstrip(rstrip(text));
export const chomp = (text: string): string => text.replace(/(\r\n|[\r\n])$/, '');
export const chop = (text: string): string => text.replace(/(\r\n|.)$/su, '');
