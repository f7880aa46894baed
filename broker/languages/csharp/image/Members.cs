using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Reflection;
using System.Runtime.CompilerServices;

namespace DebugBroker
{
    /// <summary>
    /// netcoredbg runs the getter of every property that it lists. The broker calls this in the paused
    /// program to learn which positions of that list hold stored state, and then asks for those alone.
    /// </summary>
    public static class Members
    {
        const BindingFlags Own =
            BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly;

        /// <summary>
        /// A type's instance members in netcoredbg's order, between spaces; "()" follows those that run code.
        /// The name is as in metadata (List`1), but with dots before nested types too.
        /// </summary>
        public static string Of(string name)
        {
            var members = new List<string>();
            var overridden = new HashSet<string>();
            for (Type type = Find(name); type != null; type = type.BaseType)
            {
                foreach (FieldInfo field in InOrder(type.GetFields(Own)))
                    if (!field.Name.StartsWith("<", StringComparison.Ordinal))
                        members.Add(field.Name);
                foreach (PropertyInfo property in InOrder(type.GetProperties(Own)))
                {
                    bool stored = overridden.Add(property.Name) && IsAutomatic(property);
                    if (property.GetMethod != null && !IsHidden(property))
                        members.Add(property.Name.Replace(" ", "") + (stored ? "" : "()"));
                }
            }
            return string.Join(" ", members);
        }

        static Type Find(string name)
        {
            while (true)
            {
                foreach (Assembly assembly in AppDomain.CurrentDomain.GetAssemblies())
                    if (assembly.GetType(name) is Type type)
                        return type;
                int dot = name.LastIndexOf('.');
                if (dot < 0)
                    return null;
                name = name.Substring(0, dot) + "+" + name.Substring(dot + 1);
            }
        }

        static T[] InOrder<T>(T[] members) where T : MemberInfo
        {
            Array.Sort(members, (one, other) => one.MetadataToken - other.MetadataToken);
            return members;
        }

        /// <summary>The compiler wrote its getter, which only reads a field that netcoredbg will not show.</summary>
        static bool IsAutomatic(PropertyInfo property)
        {
            Type type = property.DeclaringType;
            bool ofAnonymousType = type.GetField($"<{property.Name}>i__Field", Own) != null;
            return ofAnonymousType
                || (type.GetField($"<{property.Name}>k__BackingField", Own) != null
                    && property.GetMethod?.IsDefined(typeof(CompilerGeneratedAttribute), false) == true);
        }

        static bool IsHidden(PropertyInfo property) =>
            property.GetCustomAttribute<DebuggerBrowsableAttribute>(false)?.State == DebuggerBrowsableState.Never;
    }
}
