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

SCENE = """
struct Scene {
  mat4 sun;
  vec4 lens;   /* clip x and y for a unit of x and y; clip z as a line in z */
  vec4 up;     /* w: the number of lights */
  vec4 sky;    /* w: the side of a shadow texel in the scene */
  vec4 ground; /* w: the side of the shadow map in texels */
  vec4 directions[4];
  vec4 colors[4];
};
"""

VERTEX = """
void main() {
#ifdef SOUP
  vec3 p = position, n = normal;
#else
  vec3 p = (matrix * vec4(position, 1.0)).xyz, n = normalize(mat3(matrix) * normal);
#endif
#ifdef SHADOW
  gl_Position = scene.sun * vec4(p, 1.0);
#else
  gl_Position = vec4(p.xy * scene.lens.xy, p.z * scene.lens.z + scene.lens.w, p.z);
  v_normal = n;
  v_view = -normalize(p);
  /* Looking the shadow up a little off the surface keeps the surface from shading itself. */
  vec3 lifted = p + (n * sign(dot(n, scene.directions[0].xyz)) * 2.0 + scene.directions[0].xyz) * scene.sky.w;
  v_sun = ((scene.sun * vec4(lifted, 1.0)).xyz * 0.5 + 0.5) * vec3(scene.ground.ww, 1.0);
  v_color = color;
#endif
  v_uv = uv;
#if defined(SOUP) && !defined(SHADOW)
  int slot = int(mixing.w + 0.5);
  v_mix = mixing.xyz;
  v_tile = vec2(slot % int(COLUMNS), slot / int(COLUMNS)) * vec2(1.5, 1.0) * TILE;
#endif
}
"""

FRAGMENT = """
/* Blender's API has no mipmaps before 5.2, so a texture's halvings lie in a strip to its right. */
vec2 locate(vec2 uv, float side) {
  vec2 dx = dFdx(v_uv) * side, dy = dFdy(v_uv) * side;
  float step2 = clamp(max(dot(dx, dx), dot(dy, dy)), 1.0, side * side);
  float scale = intBitsToFloat((127 - (((floatBitsToInt(step2) >> 23) - 127) >> 1)) << 23);
  vec2 inside = clamp(uv * scale, vec2(0.5 / side), vec2(scale - 0.5 / side));
  return inside + (scale < 1.0 ? vec2(1.0, 1.0 - 2.0 * scale) : vec2(0.0));
}

#ifndef SOUP
vec2 wrapped() {
  vec2 folded = 1.0 - abs(mod(v_uv, 2.0) - 1.0);
  vec2 uv = mix(fract(v_uv), v_uv, vec2(equal(mapping.xy, vec2(CLAMP))));
  return mix(uv, folded, vec2(equal(mapping.xy, vec2(MIRROR))));
}
#endif

#ifndef SHADOW
/* Adds a light's matt part, and its GGX highlight with Kelemen's visibility term. */
void light(vec3 l, vec3 power, vec3 n, vec3 v, float a2, inout vec3 matt, inout vec3 gloss) {
  vec3 h = l + v;
  float nl = dot(n, l), nh = dot(n, h), hh = max(dot(h, h), 0.05);
  float d = min(nh * nh / hh, 1.0) * (a2 - 1.0) + 1.0;
  vec3 received = power * max(nl, 0.0);
  matt += received;
  gloss += received * (a2 / (d * d * hh));
}
#endif

void main() {
#ifdef SOUP
#ifndef SHADOW
  /* Rounded, so that the sum is exact: a pixel must not depend on where its tile happened to be put. */
  vec3 texel = texture(tiles, (floor(locate(v_uv, TILE) * (TILE * 64.0)) / 64.0 + v_tile) / ATLAS).rgb;
  vec4 base = vec4(max(v_color.rgb + texel * v_mix.x + texel.gbr * v_mix.y + texel.brg * v_mix.z, 0.0), 1.0);
  float metal = 0.0, roughness = v_color.a;
#endif
#else
  vec4 base = tint;
  float metal = look.x, roughness = look.y;
#ifdef TEXTURE
  vec4 texel = texture(image, locate(wrapped(), mapping.z) * vec2(1.0 / 1.5, 1.0));
  base *= vec4(mix(texel.rgb, vec3(1.0), extra.y), texel.a);
#endif
#ifdef SURFACE
  vec4 factors = texture(surface, locate(wrapped(), mapping.w) * vec2(1.0 / 1.5, 1.0));
  roughness *= factors.g;
  metal *= factors.b;
#endif
#ifdef CUT
  if (base.a < look.z) discard;
#endif
#endif

#ifndef SHADOW
  vec3 n = v_normal * inversesqrt(dot(v_normal, v_normal) + 1e-12);
#ifdef SOUP
  vec3 v = v_view;
#else
  vec3 v = normalize(v_view);
  n = gl_FrontFacing ? -n : n;
  base.rgb *= mix(v_color.rgb, vec3(1.0), extra.y);
#endif
  /* A pixel's four samples look at four texels, which softens the shadow's edge for nothing. */
  vec2 at = clamp(v_sun.xy + (fract(gl_FragCoord.xy * 0.5) * 2.0 - 1.0), 0.0, scene.ground.w - 1.0);
  float lit = step(min(v_sun.z, 1.0), texelFetch(shadow, ivec2(at), 0).r);
  float a2 = max(roughness * roughness, 0.01);
  a2 *= a2;
  vec3 matt = mix(scene.ground.rgb, scene.sky.rgb, dot(n, scene.up.xyz) * 0.5 + 0.5), gloss = vec3(0.0);
  light(scene.directions[0].xyz, scene.colors[0].rgb * lit, n, v, a2, matt, gloss);
#ifdef FILL
  for (int i = 1; i < int(scene.up.w); i++) light(scene.directions[i].xyz, scene.colors[i].rgb, n, v, a2, matt, gloss);
#endif
#ifdef SOUP
  result = vec4((base.rgb * 0.96 + 0.04) * matt + gloss * 0.04, 0.0);
#else
  float nv = clamp(dot(n, v), 0.0, 1.0), rim = (1.0 - nv) * (1.0 - nv);
  rim *= rim * (1.0 - nv) * (1.0 - roughness) * (1.0 - roughness);
  float height = dot(2.0 * nv * n - v, scene.up.xyz) / (0.04 + 2.0 * roughness * roughness);
  vec3 mirrored = mix(scene.ground.rgb, scene.sky.rgb, clamp(height, -1.0, 1.0) * 0.5 + 0.5);
  vec3 f0 = mix(vec3(0.04), base.rgb, metal);
  vec3 entering = base.rgb * (1.0 - metal) * 0.96 * (1.0 - rim);
  vec3 shade = entering * (1.0 - look.w) * matt + f0 * gloss + mix(f0, vec3(1.0), rim) * mirrored;
#ifdef CLEAR
  /* Drawn three times: to filter what lies behind, to add its own light, and for its id. */
  vec3 passing = mix(vec3(1.0), entering * look.w, base.a);
  result = extra.z == 0.0 ? vec4(passing, 1.0) : vec4(shade * base.a, extra.z == 1.0 ? 0.0 : extra.x);
#else
  result = vec4(shade, extra.x);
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
    # Averages each pixel's four samples, and puts a byte of its id in alpha. A pixel that an object touches at all
    # is that object's, so every pixel outside the masks is free of the objects' colours.
    "resolve": """
void main() {
  ivec2 at = ivec2(gl_FragCoord.xy) * 2;
  vec4 a = texelFetch(image, at, 0), b = texelFetch(image, at + ivec2(1, 0), 0);
  vec4 c = texelFetch(image, at + ivec2(0, 1), 0), d = texelFetch(image, at + ivec2(1, 1), 0);
  float id = max(max(a.a, b.a), max(c.a, d.a));
  if (c.a > 0.0 && c.a == d.a) id = c.a;
  if (b.a > 0.0 && (b.a == c.a || b.a == d.a)) id = b.a;
  if (a.a > 0.0 && (a.a == b.a || a.a == c.a || a.a == d.a)) id = a.a;
  vec3 mean = (a.rgb + b.rgb + c.rgb + d.rgb) * 0.25;
  vec3 srgb = mix(mean * 12.92, 1.055 * pow(max(mean, 1e-6), vec3(1.0 / 2.4)) - 0.055, step(0.0031308, mean));
  result = vec4(srgb, float((int(id * 65535.0 + 0.5) >> int(setting.x)) & 255) / 255.0);
}
""",
}


@cache
def surface(*flags: str) -> Any:
    """The shader for one kind of surface. The flags are the names that the source tests for."""
    info, stage = gpu.types.GPUShaderCreateInfo(), gpu.types.GPUStageInterfaceInfo("stage")
    soup, shadow = "SOUP" in flags, "SHADOW" in flags
    for name, value in (CONSTANTS | dict.fromkeys(flags, 1)).items():
        info.define(name, f"{value}.0")
    info.typedef_source(SCENE)
    info.uniform_buf(0, "Scene", "scene")
    inputs = [("VEC3", "position"), ("VEC3", "normal"), ("VEC2", "uv"), ("VEC4", "color"), ("VEC4", "mixing")]
    for slot, (kind, name) in enumerate(inputs if soup else inputs[:4]):
        info.vertex_in(slot, kind, name)
    stage.smooth("VEC2", "v_uv")
    if not shadow:
        for name in ("v_normal", "v_view", "v_sun"):
            stage.smooth("VEC3", name)
        (stage.flat if soup else stage.smooth)("VEC4", "v_color")
        info.sampler(0, "DEPTH_2D", "shadow")
        info.fragment_out(0, "VEC4", "result")
    if soup and not shadow:
        stage.flat("VEC3", "v_mix")
        stage.flat("VEC2", "v_tile")
        info.sampler(1, "FLOAT_2D", "tiles")
    if not soup:  # 128 bytes, which is all that every driver promises
        info.push_constant("MAT4", "matrix")
        for name in ("tint", "look", "mapping", "extra"):
            info.push_constant("VEC4", name)
    for slot, (flag, name) in enumerate([("TEXTURE", "image"), ("SURFACE", "surface")], 1):
        if flag in flags:
            info.sampler(slot, "FLOAT_2D", name)
    info.vertex_out(stage)
    info.vertex_source(VERTEX)
    info.fragment_source(FRAGMENT)
    return gpu.shader.create_from_info(info)


@cache
def cover(name: str) -> Any:
    """The shader for a pass over the whole frame."""
    info = gpu.types.GPUShaderCreateInfo()
    info.vertex_in(0, "VEC2", "corner")
    info.sampler(0, "FLOAT_2D", "image")
    info.push_constant("VEC4", "setting")
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source(COVER)
    info.fragment_source(PASSES[name])
    return gpu.shader.create_from_info(info)
