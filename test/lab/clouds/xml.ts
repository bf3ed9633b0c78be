// Just enough XML to edit moto's replies. An element is `{ name, children }`, and a child is an element or raw text.

export function element(name, ...children) {
  return { name, children };
}

export function parse(xml) {
  const open = [element('')];
  for (const [, closing, name, empty, text] of xml.matchAll(/<\?.*?\?>|<(\/?)([\w:]+)[^>]*?(\/?)>|([^<]+)/g)) {
    const { children } = open.at(-1);
    if (text?.trim()) children.push(text);
    else if (closing) open.pop();
    else if (name) {
      children.push(element(name));
      if (!empty) open.push(children.at(-1));
    }
  }
  return open[0].children[0];
}

export function print(node) {
  return typeof node === 'string' ? node : `<${node.name}>${node.children.map(print).join('')}</${node.name}>`;
}

/** The elements at a path such as `reservationSet/item`. */
export function all(node, path) {
  return path
    .split('/')
    .reduce((nodes, step) => nodes.flatMap(({ children }) => children.filter(({ name }) => name === step)), [node]);
}

export function text(node, path) {
  return all(node, path)[0]?.children[0];
}

/** Replaces a child element, or with no content removes it. */
export function set(node, name, ...content) {
  node.children = node.children.filter((child) => child.name !== name);
  if (content.length > 0) node.children.push(element(name, ...content));
}
