"""Small model files written as other tools write them.

A panel is an upright square, 2 units wide. With a texture it is red on its left half and blue on its right.
"""

import base64
import json
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

import synthgen
from synthgen.blender import wheel

CORNERS = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], "f4")
RED, BLUE, CLEAR = (255, 0, 0, 255), (0, 0, 255, 255), (0, 0, 255, 0)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def halves(path, left=RED, right=BLUE):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(np.array([[left] * 32 + [right] * 32] * 64, np.uint8))
    (image if path.suffix.lower() == ".png" else image.convert("RGB")).save(path)
    return path


def obj(path, statements, uvs=True, newline="\n"):
    lines = [f"mtllib {path.stem}.mtl", *(f"v {x} {y} {z}" for x, y, z in CORNERS), "usemtl paint"]
    lines += ["vt 0 0", "vt 1 0", "vt 1 1", "vt 0 1", "f -4/-4 -3/-3 -2/-2 -1/-1"] if uvs else ["f 1 2 3 4"]
    write(path.with_suffix(".mtl"), f"newmtl paint{newline}{statements}{newline}")
    return write(path, newline.join(lines))


def gltf(path, material, image=None, **keys):
    data = CORNERS.tobytes() + np.array([[0, 1], [1, 1], [1, 0], [0, 0]], "f4").tobytes()
    accessor = {"bufferView": 0, "componentType": 5126, "count": 4}
    fan = {"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "mode": 6, "material": 0}
    document = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": "data:;base64," + base64.b64encode(data).decode(), "byteLength": len(data)}],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "accessors": [accessor | {"type": "VEC3"}, accessor | {"type": "VEC2", "byteOffset": 48}],
        "meshes": [{"primitives": [fan]}],
        "nodes": [{"mesh": 0}],
        "materials": [material],
        "textures": [{"source": 0}],
        "images": [{"uri": image}],
    }
    return write(path, json.dumps(document | keys))


def ply(path, texture):
    properties = "".join(f"property float {name}\n" for name in "xyz")
    return write(
        path,
        f"ply\nformat ascii 1.0\ncomment TextureFile {texture}\nelement vertex 4\n{properties}element face 1\n"
        "property list uchar int vertex_indices\nproperty list uchar float texcoord\nend_header\n"
        "-1 0 -1\n1 0 -1\n1 0 1\n-1 0 1\n4 0 1 2 3 8 0 0 1 0 1 1 0 1\n",
    )


def dae(path, texture, sampler=True, version="2005/11"):
    """In centimetres. Without `sampler`, the texture names its image directly, as Autodesk's exporter does."""
    image = texture if version == "2005/11" else f"<ref>{texture}</ref>"
    source = "<source>surface</source>" if version == "2005/11" else '<instance_image url="#image"/>'
    surface = '<newparam sid="surface"><surface type="2D"><init_from>image</init_from></surface></newparam>'
    parameters = (
        surface * (version == "2005/11") + f'<newparam sid="sampler"><sampler2D>{source}</sampler2D></newparam>'
    )

    def table(name, values, columns):
        return f"""<source id="{name}"><float_array id="{name}s" count="{4 * len(columns)}">{values}</float_array>
          <technique_common><accessor source="#{name}s" count="4" stride="{len(columns)}">
          {"".join(f'<param name="{column}" type="float"/>' for column in columns)}</accessor>
          </technique_common></source>"""

    return write(
        path,
        f"""<COLLADA xmlns="http://www.collada.org/{version}/COLLADASchema">
        <asset><unit meter="0.01"/><up_axis>Y_UP</up_axis></asset>
        <library_images><image id="image"><init_from>{image}</init_from></image></library_images>
        <library_effects><effect id="effect"><profile_COMMON>{parameters * sampler}<technique sid="common"><lambert>
          <diffuse><texture texture="{"sampler" if sampler else "image"}" texcoord="UV"/></diffuse>
        </lambert></technique></profile_COMMON></effect></library_effects>
        <library_materials><material id="paint"><instance_effect url="#effect"/></material></library_materials>
        <library_geometries><geometry id="panel"><mesh>
          {table("point", "-1 -1 0 1 -1 0 1 1 0 -1 1 0", "XYZ")}{table("uv", "0 0 1 0 1 1 0 1", "ST")}
          <vertices id="vertices"><input semantic="POSITION" source="#point"/></vertices>
          <polylist count="1" material="slot"><input semantic="VERTEX" source="#vertices" offset="0"/>
          <input semantic="TEXCOORD" source="#uv" offset="1"/><vcount>4</vcount><p>0 0 1 1 2 2 3 3</p></polylist>
        </mesh></geometry></library_geometries>
        <library_visual_scenes><visual_scene id="scene"><node id="node"><instance_geometry url="#panel">
          <bind_material><technique_common><instance_material symbol="slot" target="#paint"/></technique_common>
        </bind_material></instance_geometry></node></visual_scene></library_visual_scenes>
        <scene><instance_visual_scene url="#scene"/></scene></COLLADA>""",
    )


def usda(path, texture, omniverse=False):
    """In centimetres."""
    preview = f"""token outputs:surface.connect = </Paint/Surface.outputs:surface>
        def Shader "Surface" {{
            uniform token info:id = "UsdPreviewSurface"
            color3f inputs:diffuseColor.connect = </Paint/Image.outputs:rgb>
            token outputs:surface
        }}
        def Shader "Image" {{
            uniform token info:id = "UsdUVTexture"
            asset inputs:file = @{texture}@
            float3 outputs:rgb
        }}"""
    mdl = f"""token outputs:mdl:surface.connect = </Paint/Shader.outputs:out>
        def Shader "Shader" {{
            uniform token info:implementationSource = "sourceAsset"
            uniform asset info:mdl:sourceAsset = @OmniPBR.mdl@
            asset inputs:diffuse_texture = @{texture}@
            token outputs:out
        }}"""
    return write(
        path,
        f"""#usda 1.0
        (metersPerUnit = 0.01; upAxis = "Y")
        def Mesh "Panel" (prepend apiSchemas = ["MaterialBindingAPI"]) {{
            int[] faceVertexCounts = [4]
            int[] faceVertexIndices = [0, 1, 2, 3]
            point3f[] points = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]
            texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "vertex")
            rel material:binding = </Paint>
        }}
        def Material "Paint" {{
            {mdl if omniverse else preview}
        }}
        """,
    )


def step(path, unit="SI_UNIT(.MILLI.,.METRE.)"):
    """A red tetrahedron whose edges along the axes are 10, 20 and 30 units long."""
    points = np.array([[0, 0, 0], [10, 0, 0], [0, 20, 0], [0, 0, 30]], float)
    rows = []

    def add(text):
        rows.append(f"#{len(rows) + 1}={text};")
        return f"#{len(rows)}"

    def triple(kind, values):
        return add(f"{kind}('',({','.join(f'{value:f}' for value in values)}))")

    def face(ring):
        corners = [triple("CARTESIAN_POINT", point) for point in points[ring]]
        a, b, c = points[ring]
        axes = [triple("DIRECTION", way / np.linalg.norm(way)) for way in (np.cross(b - a, c - a), b - a)]
        plane = add("PLANE('',{})".format(add(f"AXIS2_PLACEMENT_3D('',{corners[0]},{axes[0]},{axes[1]})")))
        bound = add("FACE_OUTER_BOUND('',{},.T.)".format(add(f"POLY_LOOP('',({','.join(corners)}))")))
        return add(f"FACE_SURFACE('',({bound}),{plane},.T.)")

    faces = ",".join(map(face, ([0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3])))
    solid = add("FACETED_BREP('',{})".format(add(f"CLOSED_SHELL('',({faces}))")))
    length = add(f"(LENGTH_UNIT()NAMED_UNIT(*){unit})")
    context = add(
        f"(GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT(({length}))REPRESENTATION_CONTEXT('',''))"
    )
    shape = add(f"FACETED_BREP_SHAPE_REPRESENTATION('',({solid}),{context})")
    field = add("APPLICATION_CONTEXT('')")
    chain = f"""PRODUCT_CONTEXT('',{field},'mechanical') PRODUCT('part','part','',(@))
        PRODUCT_DEFINITION_FORMATION('','',@)
        PRODUCT_DEFINITION('','',@,{add(f"PRODUCT_DEFINITION_CONTEXT('',{field},'design')")})
        PRODUCT_DEFINITION_SHAPE('','',@) SHAPE_DEFINITION_REPRESENTATION(@,{shape})
        COLOUR_RGB('',1.,0.,0.) FILL_AREA_STYLE_COLOUR('',@) FILL_AREA_STYLE('',(@)) SURFACE_STYLE_FILL_AREA(@)
        SURFACE_SIDE_STYLE('',(@)) SURFACE_STYLE_USAGE(.BOTH.,@) PRESENTATION_STYLE_ASSIGNMENT((@))
        STYLED_ITEM('',(@),{solid}) MECHANICAL_DESIGN_GEOMETRIC_PRESENTATION_REPRESENTATION('',(@),{context})"""
    for entity in chain.split():  # each @ is the entity before it
        add(entity.replace("@", f"#{len(rows)}"))
    head = "FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));"
    return write(path, "\n".join(["ISO-10303-21;HEADER;", head, "ENDSEC;DATA;", *rows, "ENDSEC;END-ISO-10303-21;"]))


def plain(classes, **keys):
    """A scenario of one object on green."""
    fixed = {"image": {"width": 160, "height": 120}, "objects": {"count": 1}, "splits": {"train": 1}, "effects": []}
    fixed |= {"background": {"kind": "color", "color": "#00ff00"}, "occluders": {"count": 0}}
    return synthgen.Scenario(classes=classes, **fixed | keys)


def made_by_blender(folder):
    subprocess.run([wheel.python(), Path(__file__).with_name("blender_files.py"), folder], check=True, timeout=300)
    return folder
