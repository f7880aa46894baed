// Instruments the fields and static blocks of classes.
//
// Static ones run in the frame that defines the class. An instance's fields are set before its constructor has a
// frame, so the constructor logs them, as soon as it has a `this`.
'use strict';

const { CONSTANT } = require('./places.cjs');
const { keyOf } = require('./tree.cjs');

const isField = (member) => member.type === 'PropertyDefinition' && member.value && keyOf(member) !== undefined;

// Code that logs the value which a field of `this` has been given.
function fieldWritten(body, member, owner, source) {
  const key = keyOf(member);
  const site = body.site({ kind: 'write', path: `${owner}.${key}`, place: 'field', key, source });
  const isPrivate = member.key.type === 'PrivateIdentifier';
  return isPrivate ? `${body.frame}.field(${site},this.${key},this)` : `${body.frame}.peek(${site},this)`;
}

// `owner` is the class's name.
function staticMembers(body, node, owner) {
  const { edits, expressions, statements } = body;
  if (node.superClass) body.skip(node.superClass);
  for (const member of node.body.body) {
    if (member.type === 'StaticBlock') statements.apart(() => statements.list(member.body));
    else if (member.static && isField(member)) {
      statements.apart(() => {
        const event = statements.begin(member);
        const source = statements.uses(expressions.value(member.value));
        edits.wrap(member, `;static{${event}}`, `;static{${fieldWritten(body, member, owner, source)}}`);
      });
    } else body.skip(member);
  }
}

// Expressions that log the fields of a constructor's class. `body` may be of any function.
function instanceFields(body) {
  const { parent } = body.node;
  if (parent?.kind !== 'constructor') return [];
  const fields = parent.parent.body.filter((member) => isField(member) && !member.static);
  return body.statements.apart(() =>
    fields
      .flatMap((member) => [body.statements.begin(member, ''), fieldWritten(body, member, 'this', CONSTANT)])
      .filter(Boolean),
  );
}

module.exports = { instanceFields, staticMembers };
