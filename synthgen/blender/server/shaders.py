"""The raster engine's shaders. They are written for a software driver, on which every operation in a pixel counts.

The frame is drawn upside down, so that it reads back top row first. That swaps the fronts and backs of faces.
"""

from functools import cache
from typing import Any

import gpu

from synthgen.blender.drawing import CLAMP, MIRROR, TILE

ATLAS = 4096  # the side of the texture that holds the tiles
COLUMNS = ATLAS // (TILE * 3 // 2)
CONSTANTS = {"TILE": TILE, "ATLAS": ATLAS, "COLUMNS": COLUMNS, "CLAMP": CLAMP, "MIRROR": MIRROR}

TYPES = """
struct Scene {
  mat4 sun;
  mat4 ambient; /* from a normal to the light from all round */
  vec4 lens;    /* clip x and y as lines in x / z and y / z */
  vec4 range;   /* clip z as a line in z; the size of a pixel of the back layer, as a share of the frame */
  vec4 shadows; /* a texel's side in the scene; the map's side, and the ground's penumbra, in texels */
  vec4 directions[4];
  vec4 colors[4];
};
struct Part {
  mat4 matrix;
  vec4 tint;
  vec4 look;    /* metal, roughness, least alpha, transmission */
  vec4 mapping; /* the two wraps, and the sides of the two textures */
  vec4 extra;   /* id, painted, wrinkles */
  vec4 mixing;
  vec4 dirt;    /* colour and amount */
  vec4 grain_u;
  vec4 grain_v;
};
"""

VERTEX = """
void main() {
#ifdef SOUP
  vec3 p = position, n = normal;
#else
  vec3 p = (part.matrix * vec4(position, 1.0)).xyz, n = normalize(mat3(part.matrix) * normal);
#endif
  v_uv = uv.xy;
#ifdef SHADOW
  gl_Position = scene.sun * vec4(p, 1.0);
#else
  gl_Position = vec4(p.xy * scene.lens.xy + p.z * scene.lens.zw, p.z * scene.range.x + scene.range.y, p.z);
  v_normal = n;
  v_view = -normalize(p);
  /* Looking the shadow up a little off the surface keeps the surface from shading itself. */
  vec3 lifted = p + (n * sign(dot(n, scene.directions[0].xyz)) * 2.0 + scene.directions[0].xyz) * scene.shadows.x;
#ifdef GROUND
  lifted = p;
#endif
  v_sun = ((scene.sun * vec4(lifted, 1.0)).xyz * 0.5 + 0.5) * vec3(scene.shadows.yy, 1.0);
  v_color = color;
#ifdef SOUP
  /* Shapes are small or flat, so the light that casts no shadow can be reckoned at their corners. */
  v_light = max((scene.ambient * vec4(n, 1.0)).rgb, 0.0);
  for (int i = 1; i < 4; i++) v_light += scene.colors[i].rgb * max(dot(n, scene.directions[i].xyz), 0.0);
  int slot = int(mixing.w + 0.5);
  v_mix = mixing.xyz;
  v_tile = vec3(vec2(slot % int(COLUMNS), slot / int(COLUMNS)) * vec2(1.5, 1.0) * TILE, uv.z);
#endif
#endif
#ifdef GRAIN
  v_grain = vec2(dot(part.grain_u, vec4(position, 1.0)), dot(part.grain_v, vec4(position, 1.0)));
#endif
}
"""

SHARED = """
/* Blender's API has no mipmaps before 5.2, so a texture's halvings lie in a strip to its right. */
vec2 locate(vec2 uv, float side) {
  vec2 dx = dFdx(v_uv) * side, dy = dFdy(v_uv) * side;
  float step2 = max(dot(dx, dx), dot(dy, dy));
#ifdef BACK
  step2 *= 1.5; /* one sample a pixel cannot take as fine a level as four can */
#endif
  step2 = clamp(step2, 1.0, side * side);
  float scale = intBitsToFloat((127 - (((floatBitsToInt(step2) >> 23) - 127) >> 1)) << 23);
  vec2 inside = clamp(uv * scale, vec2(0.5 / side), vec2(scale - 0.5 / side));
  return inside + (scale < 1.0 ? vec2(1.0, 1.0 - 2.0 * scale) : vec2(0.0));
}

#ifndef SHADOW
vec3 turned(vec3 color, vec3 weights) { return color * weights.x + color.gbr * weights.y + color.brg * weights.z; }

float tap(vec2 offset) {
  ivec2 at = ivec2(clamp(v_sun.xy + offset, 0.0, scene.shadows.y - 1.0));
  return step(min(v_sun.z, 1.0), texelFetch(shadow, at, 0).r);
}

/* The share of the first light that arrives. */
float sunlit() {
#if defined(GROUND)
  float lot = fract(dot(gl_FragCoord.xy, vec2(0.7548777, 0.5698403))); /* neighbours differ as much as they can */
  vec2 a = vec2(lot, 1.0 - lot) * scene.shadows.z, b = vec2(a.y, -a.x) * 0.5;
  return (tap(a) + tap(-a) + tap(b) + tap(-b)) * 0.25;
#elif defined(BACK)
  return (tap(vec2(0.7, 0.3)) + tap(vec2(-0.7, -0.3)) + tap(vec2(-0.3, 0.7))) / 3.0;
#else
  /* A pixel's four samples look at four texels, which softens the shadow's edge for nothing. */
  return tap(fract(gl_FragCoord.xy * 0.5) * 2.0 - 1.0);
#endif
}

vec3 ambient(vec3 n) { return max((scene.ambient * vec4(n, 1.0)).rgb, 0.0); }

/* Adds a light's matt part, and its GGX highlight with Kelemen's visibility term. */
void light(vec3 l, vec3 power, vec3 n, vec3 v, float a2, inout vec3 matt, inout vec3 gloss) {
  vec3 h = l + v;
  float nl = dot(n, l), nh = dot(n, h), hh = max(dot(h, h), 0.05);
  float d = min(nh * nh / hh, 1.0) * (a2 - 1.0) + 1.0;
  vec3 received = power * max(nl, 0.0);
  matt += received;
  gloss += received * (a2 / (d * d * hh));
}

void lights(vec3 n, vec3 v, float roughness, inout vec3 matt, inout vec3 gloss) {
  float a2 = max(roughness * roughness, 0.01);
  a2 *= a2;
  light(scene.directions[0].xyz, scene.colors[0].rgb * sunlit(), n, v, a2, matt, gloss);
  /* A loop would fetch each light once for every pixel. A light that is not there is black. */
#ifdef FILL
  light(scene.directions[1].xyz, scene.colors[1].rgb, n, v, a2, matt, gloss);
  light(scene.directions[2].xyz, scene.colors[2].rgb, n, v, a2, matt, gloss);
#endif
#ifdef FOURTH
  light(scene.directions[3].xyz, scene.colors[3].rgb, n, v, a2, matt, gloss);
#endif
}
#endif
"""

SOUP = """
void main() {
#ifndef SHADOW
  /* Rounded, so that the sum is exact: a pixel must not depend on where its tile happened to be put. */
  vec3 texel = texture(tiles, (floor(locate(v_uv, TILE) * (TILE * 64.0)) / 64.0 + v_tile.xy) / ATLAS).rgb;
  vec3 base = max(v_color.rgb + turned(texel, v_mix), 0.0);
  vec3 n = v_normal * inversesqrt(dot(v_normal, v_normal) + 1e-12), matt = v_light;
#ifdef GROUND
  matt *= texture(contact, gl_FragCoord.xy * scene.range.zw).r;
#endif
  vec3 gloss = matt;
  lights(n, v_view, v_color.a, matt, gloss);
#ifdef BACK
  float mark = v_tile.z;
#else
  float mark = 1.0 / 65535.0;
#endif
  result = vec4(base * 0.96 * matt + gloss * 0.04, mark);
#endif
}
"""

# Glass is drawn in steps: FILTER for what lies behind it, GLOW for its own light, and MARK for its id.
PART = """
vec2 wrapped() {
  vec2 folded = 1.0 - abs(mod(v_uv, 2.0) - 1.0);
  vec2 uv = mix(fract(v_uv), v_uv, vec2(equal(part.mapping.xy, vec2(CLAMP))));
  return mix(uv, folded, vec2(equal(part.mapping.xy, vec2(MIRROR))));
}

void main() {
  vec4 base = part.tint;
  float metal = part.look.x, roughness = part.look.y, transmission = part.look.w;
#ifdef TEXTURE
  vec4 texel = texture(image, locate(wrapped(), part.mapping.z) * vec2(1.0 / 1.5, 1.0));
  base *= vec4(mix(texel.rgb, vec3(1.0), part.extra.y), texel.a);
#endif
#ifdef CUT
  if (base.a < part.look.z) discard;
#endif
#if defined(MARK)
  result = vec4(part.extra.x);
#elif !defined(SHADOW)
#ifdef SURFACE
  vec4 factors = texture(surface, locate(wrapped(), part.mapping.w) * vec2(1.0 / 1.5, 1.0));
  roughness *= factors.g;
  metal *= factors.b;
#endif
  base.rgb = clamp(turned(base.rgb * mix(v_color.rgb, vec3(1.0), part.extra.y), part.mixing.xyz), 0.0, 1.0);
  vec3 n = v_normal * inversesqrt(dot(v_normal, v_normal) + 1e-12), v = normalize(v_view);
  n = gl_FrontFacing ? -n : n;
#ifdef GRAIN
  vec4 speck = texture(grain, v_grain * vec2(1.0 / 1.5, 1.0));
  n = normalize(n + vec3(speck.rg - 0.5, 0.0) * part.extra.z);
  float dirt = clamp((speck.b + part.dirt.a * 0.6 - 1.0) * 2.5, 0.0, 0.85), scuff = speck.a * part.dirt.a;
  float clean = (1.0 - dirt) * (1.0 - scuff);
  base.rgb = mix(mix(base.rgb, vec3(0.7), scuff), part.dirt.rgb, dirt);
  roughness = mix(0.8, roughness, clean);
  metal *= clean;
  transmission *= clean;
#endif
  float nv = min(abs(dot(n, v)), 1.0), rim = (1.0 - nv) * (1.0 - nv);
  /* A wall of glass has two faces, and mirrors at a far less glancing angle than paint does. */
  rim *= mix(rim, 1.0, transmission) * (1.0 - nv) * (1.0 - roughness) * (1.0 - roughness);
  vec3 entering = base.rgb * (1.0 - metal) * 0.96 * (1.0 - rim);
#ifdef FILTER
  result = vec4(mix(vec3(1.0), entering * transmission, base.a), 1.0);
#else
  vec3 matt = ambient(n), gloss = vec3(0.0), r = 2.0 * nv * n - v, mirrored = ambient(r);
#ifdef SHINY
  vec3 sharp = texture(around, r.xy * inversesqrt(8.0 * max(1.0 - r.z, 1e-4)) + 0.5).rgb;
  mirrored = mix(sharp, mirrored, min(roughness * 2.0, 1.0));
#endif
  lights(n, v, roughness, matt, gloss);
  vec3 f0 = mix(vec3(0.04), base.rgb, metal);
  vec3 shade = entering * (1.0 - transmission) * matt + f0 * gloss + mix(f0, vec3(1.0), rim) * mirrored;
#ifdef GLOW
  result = vec4(shade * base.a, 0.0);
#else
  result = vec4(shade, part.extra.x);
#endif
#endif
#endif
}
"""

COVER = "void main() { gl_Position = vec4(corner, 1.0, 1.0); }"
PASSES = {
    "copy": """
void main() { result = vec4(texelFetch(image, ivec2((gl_FragCoord.xy - setting.zw) * setting.xy), 0).rgb, 0.0); }
""",
    # Averages each pixel's four samples, and puts a byte of its mark in alpha: 0 where there is only the back layer,
    # 1 for an occluder, and from 2 for the objects. A pixel that an object touches at all is that object's, so every
    # pixel outside the masks is free of the objects' colours.
    "resolve": """
void main() {
  ivec2 at = ivec2(gl_FragCoord.xy) * 2;
  vec4 a = texelFetch(image, at, 0), b = texelFetch(image, at + ivec2(1, 0), 0);
  vec4 c = texelFetch(image, at + ivec2(0, 1), 0), d = texelFetch(image, at + ivec2(1, 1), 0);
  float id = max(max(a.a, b.a), max(c.a, d.a)), least = 1.5 / 65535.0;
  if (c.a > least && c.a == d.a) id = c.a;
  if (b.a > least && (b.a == c.a || b.a == d.a)) id = b.a;
  if (a.a > least && (a.a == b.a || a.a == c.a || a.a == d.a)) id = a.a;
  vec4 shares = step(least / 3.0, vec4(a.a, b.a, c.a, d.a)) * 0.25; /* a sample with no mark shows the back layer */
  vec3 mean = texelFetch(behind, ivec2(gl_FragCoord.xy * setting.xy), 0).rgb * (1.0 - dot(shares, vec4(1.0)));
  mean += a.rgb * shares.x + b.rgb * shares.y + c.rgb * shares.z + d.rgb * shares.w;
  vec3 srgb = mix(mean * 12.92, 1.055 * pow(max(mean, 1e-6), vec3(1.0 / 2.4)) - 0.055, step(0.0031308, mean));
  result = vec4(srgb, float((int(id * 65535.0 + 0.5) >> int(setting.z)) & 255) / 255.0);
}
""",
}
SAMPLERS = {
    "TILES": "tiles",
    "GROUND": "contact",
    "TEXTURE": "image",
    "SURFACE": "surface",
    "GRAIN": "grain",
    "SHINY": "around",
}


@cache
def surface(*flags: str) -> Any:
    """The shader for one kind of surface. The flags are the names that the source tests for."""
    info, stage = gpu.types.GPUShaderCreateInfo(), gpu.types.GPUStageInterfaceInfo("stage")
    soup, shadow = "SOUP" in flags, "SHADOW" in flags
    for name, value in (CONSTANTS | dict.fromkeys(flags, 1)).items():
        info.define(name, f"{value}.0")
    info.typedef_source(TYPES)
    info.uniform_buf(0, "Scene", "scene")
    inputs = [("VEC3", "position"), ("VEC3", "normal"), ("VEC3" if soup else "VEC2", "uv"), ("VEC4", "color")]
    for slot, (kind, name) in enumerate(inputs + [("VEC4", "mixing")] * soup):
        info.vertex_in(slot, kind, name)
    stage.smooth("VEC2", "v_uv")
    if not shadow:
        for name in ("v_normal", "v_view", "v_sun"):
            stage.smooth("VEC3", name)
        (stage.flat if soup else stage.smooth)("VEC4", "v_color")
        info.sampler(0, "DEPTH_2D", "shadow")
        info.fragment_out(0, "VEC4", "result")
    if soup and not shadow:
        stage.smooth("VEC3", "v_light")
        stage.flat("VEC3", "v_mix")
        stage.flat("VEC3", "v_tile")
    if not soup:
        info.uniform_buf(1, "Part", "part")
    if "GRAIN" in flags:
        stage.smooth("VEC2", "v_grain")
    for slot, (flag, name) in enumerate(SAMPLERS.items(), 1):
        if flag in flags:
            info.sampler(slot, "FLOAT_2D", name)
    info.vertex_out(stage)
    info.vertex_source(VERTEX)
    info.fragment_source(SHARED + (SOUP if soup else PART))
    return gpu.shader.create_from_info(info)


@cache
def cover(name: str) -> Any:
    """The shader for a pass over the frame, or a part of it."""
    info = gpu.types.GPUShaderCreateInfo()
    info.vertex_in(0, "VEC2", "corner")
    info.sampler(0, "FLOAT_2D", "image")
    if name == "resolve":
        info.sampler(1, "FLOAT_2D", "behind")
    info.push_constant("VEC4", "setting")
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source(COVER)
    info.fragment_source(PASSES[name])
    return gpu.shader.create_from_info(info)
