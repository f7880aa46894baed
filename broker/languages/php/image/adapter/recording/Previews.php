<?php

namespace DebugBroker\Recording;

// Values as one line of text, from what they store: no __get, __toString or hook runs.
final class Previews
{
    private const LONGEST_STRING = 120;
    private const ESCAPES = "\0..\37\"\\\177";

    public static function of($value, int $room, int $depth): string
    {
        if (\is_int($value)) {
            return (string) $value;
        }
        if (\is_string($value)) {
            $shown = \addcslashes(\substr($value, 0, self::LONGEST_STRING), self::ESCAPES);
            return \strlen($value) > self::LONGEST_STRING
                ? "\"{$shown}…\" (" . \strlen($value) . ' bytes)'
                : "\"$shown\"";
        }
        if (\is_array($value)) {
            $isList = !$value || (\array_key_first($value) === 0 && \array_key_last($value) === \count($value) - 1);
            $listed = self::members($value, $isList ? null : ': ', $room, $depth);
            $count = $depth && \substr($listed, -3) === '…' ? ' (' . \count($value) . ' items)' : '';
            return ($isList ? "[$listed]" : '{' . $listed . '}') . $count;
        }
        if (!\is_object($value)) {
            return \is_resource($value) ? '<resource>' : \strtolower(\var_export($value, true));
        }
        $name = self::nameOf($value);
        if ($value instanceof \UnitEnum) {
            return "$name::$value->name";
        }
        return $name . '(' . self::members(\get_mangled_object_vars($value), '=', $room, $depth) . ')';
    }

    public static function ofError(\Throwable $error): string
    {
        return self::nameOf($error) . ': ' . \substr($error->getMessage(), 0, 400);
    }

    private static function nameOf(object $value): string
    {
        return \basename(\strtr(\explode("\0", \get_class($value))[0], '\\', '/'));
    }

    private static function members(array $members, ?string $between, int $room, int $depth): string
    {
        $parts = [];
        foreach ($members as $key => $member) {
            if ($room <= 0 || !$depth) {
                $parts[] = '…';
                break;
            }
            // A private or protected property's name comes after its class's.
            $label =
                $between === '='
                    ? \substr((string) \strrchr("\0$key", "\0"), 1)
                    : ($between
                        ? self::of($key, 40, 0)
                        : '');
            $room -=
                2 +
                \strlen($parts[] = $label . $between . self::of($member, \max(\intdiv($room * 3, 4), 24), $depth - 1));
        }
        return \implode(', ', $parts);
    }
}
